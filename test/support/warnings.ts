import type { TestAppOptions } from 'ferrule/testing';
import { start } from './apps.js';
import { memoryLogger } from './logger.js';
import type { ModuleLike } from './modules.js';

/** An app in memory, with the codes and the lines of the boot warnings that it has logged so far. */
export async function startWatched(module: ModuleLike, options: TestAppOptions = {}) {
  const logger = memoryLogger();
  const app = await start(module, { logger, ...options });
  const warnings = () => logger.entries.filter(({ fields }) => fields.code);
  return {
    app,
    codes: () => warnings().map(({ fields }) => fields.code),
    lines: () => warnings().map(({ message }) => message),
  };
}
