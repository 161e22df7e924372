import { register } from 'node:module';
import type { MessagePort } from 'node:worker_threads';

/** Lets this process import TypeScript. `port` is sent the path of each of the project's files as it loads. */
export function registerTypeScript(port?: MessagePort): void {
  process.setSourceMapsEnabled(true);
  register('#loader-hooks', import.meta.url, { data: port, transferList: port ? [port] : [] });
}
