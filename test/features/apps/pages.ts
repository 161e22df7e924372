import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Tool } from 'ferrule';
import { View } from 'ferrule/apps';
import { folderWith } from '../../support/folders.js';
import { classWith } from '../../support/modules.js';

/** The least that greets a host. */
export const PAGE = `<script>send('ui/initialize').then(() => send('ui/notifications/initialized'))</script>`;

/** The URL of a file that holds this. */
export const fileWith = (content: string | Uint8Array) =>
  pathToFileURL(join(folderWith({ 'my view.html': content }), 'my view.html'));

/** A service whose one tool, `run`, has a view. */
export const viewer = (options: object = {}) => classWith(Tool(), View({ html: PAGE, ...options }));
