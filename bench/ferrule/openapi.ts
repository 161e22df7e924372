// The operations of an OpenAPI document as tools.
import { Module } from 'ferrule';
import { openapi } from 'ferrule/openapi';
import { serve } from './serve.js';

@Module({ name: 'bench', imports: [openapi({ document: 'invoices.json', baseUrl: process.env.BENCH_API })] })
class AppModule {}

await serve(AppModule);
