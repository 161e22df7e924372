// `node --import ferrule/register app.ts` runs TypeScript with the type metadata that decorators need.
import { holdStdout } from '../transport/stdio.js';
import { registerTypeScript } from './loader/register.js';

holdStdout();
registerTypeScript();
