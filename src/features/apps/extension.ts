import { defineModule } from '../../index.js';

/** The id of MCP Apps. */
export const EXTENSION_ID = 'io.modelcontextprotocol/ui';

/** The type by which a host knows a view. */
export const MIME_TYPE = 'text/html;profile=mcp-app';

/** Declares the extension. */
export const Extension = defineModule({ extensions: { [EXTENSION_ID]: { mimeTypes: [MIME_TYPE] } } });
