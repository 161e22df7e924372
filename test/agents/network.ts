// Our client finishes a turn with `qwen serve`, over HTTP or WebSocket, and is refused without its token.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { ask } from 'ferrule';
import { cwd, mode, stage } from './stage.js';

const TOKEN = 'dummy-token';
const note = join(cwd, 'note.txt');
let hasCalled = false;

const agentBehind = await stage(({ tools }) => {
  const tool = tools.find(({ name }) => name === 'write_file');
  if (hasCalled || !tool) return { text: 'The note is written.' };
  hasCalled = true;
  return { tool, args: { file_path: note, content: 'over the network' } };
});
const { command, args, env } = agentBehind();
// By default it gives its own agent ten seconds to start, which a busy machine can pass.
const flags = ['--no-web', '--hostname', '127.0.0.1', '--port', '0', '--initialize-timeout-ms', '60000'];
const server = spawn(command, [args[0], 'serve', ...flags], {
  cwd,
  env: { ...process.env, ...env, QWEN_SERVER_TOKEN: TOKEN },
  stdio: ['ignore', 'pipe', 'pipe'],
  detached: true,
});
const exited = once(server, 'exit');
server.stderr.pipe(process.stderr);

async function printed(input: Readable, pattern: RegExp): Promise<string> {
  for await (const line of createInterface({ input })) {
    const found = pattern.exec(line);
    if (found) return (input.resume(), found[0]);
  }
  throw new Error('qwen serve ended before it was ready');
}

try {
  // It listens some time before it takes WebSockets.
  const [address] = await Promise.all([
    printed(server.stdout, /(?<=listening on http:\/\/)127\.0\.0\.1:\d+/),
    printed(server.stderr, /WebSocket transport enabled/),
  ]);
  const url = `${mode}://${address}/acp`;
  let dialogs = 0;
  const options = { cwd, permissions: () => ++dialogs > 0 };
  const text = await ask({ url, headers: { authorization: `Bearer ${TOKEN}` } }, 'Write the note.', options);
  assert.deepEqual([text, dialogs, readFileSync(note, 'utf8')], ['The note is written.', 1, 'over the network']);
  await assert.rejects(ask(url, 'Write the note.', options), /401/);
  console.log(text);
} finally {
  // Its launcher starts the server as a child, in the group that it leads.
  if (server.exitCode === null) process.kill(-server.pid!, 'SIGTERM');
  await exited;
}
