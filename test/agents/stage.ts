// What each case starts from. run.mjs starts a case inside isolate.sh, and names it in the first argument.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { agents } from './agents.mjs';
import { mockModel } from './mock-model.mjs';

if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('Needs a loopback-only namespace: use run.mjs');

export const { peers, node22, name, mode, version } = JSON.parse(process.argv[2]);
export const home = process.env.HOME!;
export const cwd = join(home, 'project');

/** The words that run a TypeScript file, given from this folder. */
export const wordsToRun = (file: string) => [
  ...[process.execPath, '--import', import.meta.resolve('ferrule/register')],
  fileURLToPath(new URL(file, import.meta.url)),
];

/** Starts a model that follows `script`, and sets the case's agent up to use it. */
export async function stage(script: Parameters<typeof mockModel>[0]) {
  const model = mockModel(script).on('connection', (socket) => socket.unref());
  await once(model.listen(0, '127.0.0.1').unref(), 'listening');
  const { args, files, env, native } = agents[name](`http://127.0.0.1:${model.address().port}`);
  mkdirSync(cwd);
  for (const [path, content] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
  }
  const agent = [...(native ? [] : [node22]), join(peers, name, 'node_modules', args[0]), ...args.slice(1)];
  /** The command that starts the agent, behind the program in `front` if there is one. */
  return (front: string[] = []) => {
    const [command, ...words] = [...front, ...agent];
    return { command, args: words, env, cwd };
  };
}
