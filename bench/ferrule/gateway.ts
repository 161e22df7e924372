// A gateway in front of the floor.
import { Module, mount } from 'ferrule';
import { serve } from './serve.js';

@Module({ name: 'bench', imports: [mount({ command: [process.execPath, 'peers/floor.mjs', 'batch'] })] })
class AppModule {}

await serve(AppModule);
