// The module that serves a document. A built program holds this file, so it imports nothing of the compiler.
import { parse } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Class } from '../api/schema-source.js';
import { defineModule } from '../decorators/module.js';
import { openapiModule } from '../features/openapi/module.js';
import { MAX_NAME_LENGTH } from '../features/openapi/options.js';
import type { DocumentFlags } from './document-flags.js';
import { headersIn } from './headers.js';

/** Clients put a server's name in front of its tools' names, so a long one would leave those little room. */
const MAX_SERVER_NAME_LENGTH = 16;

function serverNameOf(url: URL): string {
  const name = url.protocol === 'file:' ? parse(fileURLToPath(url)).name : url.hostname;
  return (
    name
      .match(/[\w-]+/g)
      ?.join('_')
      .slice(0, MAX_SERVER_NAME_LENGTH) ?? 'api'
  );
}

/** A module that serves one document. `onRead` hears the path of each local file that is read for it. */
export function documentModule(document: URL, flags: DocumentFlags, onRead?: (path: string) => void): Class {
  const { baseUrl, header = [], only, except } = flags;
  const name = serverNameOf(document);
  const nameLength = MAX_NAME_LENGTH - `mcp__${name}__`.length;
  const tools = openapiModule({ document, baseUrl, headers: headersIn(header), only, except, nameLength }, (url) => {
    if (url.protocol === 'file:') onRead?.(fileURLToPath(url));
  });
  return defineModule({ name, imports: [tools] });
}
