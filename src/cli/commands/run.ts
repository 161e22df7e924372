import type { MessagePort } from 'node:worker_threads';
import { loadModuleFile } from '../module-file.js';
import { type RunFlags, serve } from '../serve.js';

/** `ferrule run`. It resolves once the module is being served. `watcher` hears of each file that is loaded. */
export function run(file: string, agent: string[], flags: RunFlags, watcher?: MessagePort): Promise<void> {
  return serve(() => loadModuleFile(file, flags, watcher), agent, flags);
}
