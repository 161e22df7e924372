import { AppModule } from './app.js';
import { serve } from './serve.js';

await serve(AppModule);
