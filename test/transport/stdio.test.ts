import { once } from 'node:events';
import { expect, test } from 'vitest';
import { commandToRun } from '../support/commands.js';
import { envelope, LEGACY, rpc, textOf } from '../support/mcp-messages.js';
import { inCheckout } from '../support/paths.js';
import { isRunning, startProcess } from '../support/processes.js';
import { until } from '../support/waiting.js';

const MIB = 1024 * 1024;

function launch(...args: string[]) {
  const started = startProcess(commandToRun('test/transport/fixtures/noisy.ts', ...args));
  const { child } = started;
  const lines: string[] = [];
  started.lines().on('line', (line) => lines.push(line));
  const messages = () => lines.map((line) => JSON.parse(line));
  const write = (data: string | Buffer) => new Promise((resolve) => child.stdin.write(data, resolve));
  return {
    child,
    messages,
    write,
    stderr: () => started.output('stderr'),
    send: (message: object) => write(`${JSON.stringify(message)}\n`),
    replyTo: (id: unknown) => until(() => messages().find((message) => message.id === id && !message.method)),
  };
}

const call = (id: string, name: string, args?: object) => rpc('tools/call', { name, arguments: args }, id);

test('lines are read whole however they are cut, bad ones get one error, and stdout holds JSON-RPC alone', async () => {
  const { messages, write, send, replyTo, stderr } = launch();
  const measure = (id: string, text: string) => JSON.stringify(call(id, 'measure', { text }));
  await send(rpc('ping'));
  await replyTo(1);

  const long = Buffer.from(`${measure('long', 'x'.repeat(8 * MIB))}\n`);
  for (let at = 0; at < long.length; at += 65_536) await write(long.subarray(at, at + 65_536));
  expect(textOf((await replyTo('long')).result)).toBe(`${8 * MIB} x`);

  // The reply to the ping shows that the first piece was read before the second was written.
  const cut = Buffer.from(`${JSON.stringify(rpc('ping', {}, 2))}\n\r\n\n${measure('cut', 'a€')}\r\n`);
  const middle = cut.indexOf('€') + 1;
  await write(cut.subarray(0, middle));
  await replyTo(2);
  await write(cut.subarray(middle));
  expect(textOf((await replyTo('cut')).result)).toBe('2 €');

  await write(`not JSON\n${measure('over', 'x'.repeat(10 * MIB))}\n${measure('next', 'ok')}\n`);
  expect(textOf((await replyTo('next')).result)).toBe('2 k');
  expect(messages().filter(({ error }) => error)).toMatchObject([
    { id: null, error: { code: -32700 } },
    { id: 'over', error: { message: expect.stringContaining('limits.messageBytes') } },
  ]);
  expect(messages().map(({ jsonrpc }) => jsonrpc)).toEqual(Array(7).fill('2.0'));
  await until(() => /from the constructor[^]*from a tool\nstraight to stdout/.test(stderr()));
});

test('when stdin closes, requests end in their turn, children end, and a live timer does not hold the process', async () => {
  const mounted = inCheckout('test/support/fixtures/old-server.mjs');
  const { child, messages, send, replyTo, stderr } = launch(mounted);
  await send(rpc('initialize', { protocolVersion: LEGACY, capabilities: { elicitation: {} } }));
  await send(rpc('subscriptions/listen', { notifications: { toolsListChanged: true }, _meta: envelope() }, 'listen'));
  for (const name of ['ask', 'late', 'never', 'pids']) await send(call(name, name));
  const pids = JSON.parse(textOf((await replyTo('pids')).result));
  expect(messages().map(({ method }) => method)).toContain('elicitation/create');

  child.stdin.end();
  expect(await once(child, 'close')).toEqual([0, null]);
  expect((await replyTo('ask')).result).toMatchObject({ isError: true });
  expect((await replyTo('listen')).result).toMatchObject({ resultType: 'complete' });
  expect(textOf((await replyTo('late')).result)).toBe('Answered after the end.');
  expect((await replyTo('never')).error.message).toContain('limits.shutdownMs');
  expect(stderr()).toContain('stopped');
  await until(() => !pids.some(isRunning));
});
