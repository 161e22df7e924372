// What is bundled for the start of a built file. It holds nothing for HTTP.
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { factory } from './sdk2-tools.mjs';
serveStdio(factory);
