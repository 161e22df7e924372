// `node --import ferrule/register app.ts` runs TypeScript with the type metadata that decorators need.
import { register } from 'node:module';

process.setSourceMapsEnabled(true);
register('./typescript-hooks.js', import.meta.url);
