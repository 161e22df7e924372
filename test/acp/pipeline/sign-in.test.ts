import { describe, expect, test } from 'vitest';
import { BIN, template } from '../../cli/helpers.js';
import { V1, V2 } from '../../support/acp-messages.js';
import { inCheckout } from '../../support/paths.js';
import { runProcess } from '../../support/processes.js';
import { drive, openClient, puppet } from '../../support/raw-acp.js';
import { program } from '../commands.js';

const agent = [process.execPath, inCheckout('test/acp/fixtures/signs-in.mjs'), '--acp'];
const asJson = ([command, ...args]: string[]) => JSON.stringify({ command, args });

describe('a terminal method', () => {
  const wrapped = program({ proxy: 'census', agent });
  test.each([
    ['wrap', 1, wrapped],
    ['wrap', 2, wrapped],
    ['a conductor around wrap', 2, [process.execPath, BIN, 'conductor', 'agent', asJson(wrapped)]],
    ['run --watch', 1, [process.execPath, BIN, 'run', template('proxy'), '--watch', '--', ...agent]],
  ])("runs the agent's own sign-in through %s, in v%i", async (_how, protocolVersion, command) => {
    const { result } = await drive(command).request('initialize', { protocolVersion });
    const [other, { args, env }] = result.authMethods;
    expect(other).toEqual({ id: 'key', name: 'Key' });
    const variables = protocolVersion === 1 ? env : Object.fromEntries(env.map(Object.values));
    const signIn = await runProcess([...command, ...args], { env: { ...process.env, ...variables }, input: 'typed' });
    expect(signIn).toMatchObject({ code: 7, stdout: '--acp --login a b tui unset typed\n' });
  });

  test('reaches our client as the agent gave it', async () => {
    const { response } = await openClient(agent);
    expect(response.authMethods![1]).toMatchObject({ args: ['--login', 'a b'], env: { MODE: 'tui' } });
  });
});

test.each([
  ['authenticate', V1],
  ['auth/login', V2],
])("an elicitation during %s names the editor's id, through every kind of hop", async (method, greeting) => {
  const { command, end } = await puppet();
  const editor = drive(program({ proxies: ['jitter', program({ proxy: 'jitter-2' })], agent: command }));
  const greeted = editor.request('initialize', {
    protocolVersion: greeting.protocolVersion,
    info: { name: 'e', version: '1' },
  });
  const raw = await end();
  await Promise.all([raw.answer('initialize', greeting), greeted]);
  for (const id of ['first', 0]) editor.send({ id, method, params: { methodId: String(id) } });
  const open = [await raw.next(method), await raw.next(method)];
  const link = { mode: 'url', message: 'Sign in', url: 'https://example.com' };
  for (const { id } of open.toReversed())
    void raw.request('elicitation/create', { ...link, elicitationId: String(id), requestId: id });
  const asked = [await editor.next('elicitation/create'), await editor.next('elicitation/create')];
  expect(asked.map(({ params }) => params.requestId)).toEqual([0, 'first']);
  for (const { id } of open) raw.send({ id, result: {} });
});
