import { survey } from './app.js';

console.log(await survey());
