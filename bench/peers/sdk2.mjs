import { serve } from './sdk2-serve.mjs';
import { factory } from './sdk2-tools.mjs';
await serve(factory);
