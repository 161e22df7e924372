import { expect, test } from 'vitest';
import { chunk, permission, V1 } from '../support/acp-messages.js';
import { inCheckout } from '../support/paths.js';
import { drive, puppet } from '../support/raw-acp.js';
import { BIN, ferrule, template } from './helpers.js';

const [command, script] = [process.execPath, inCheckout('test/acp/fixtures/signs-in.mjs')];
const args = [script];

test.each([
  ['conductor=debug', `KEY_NAME="a b" OTHER= "${command}" "${script}"`],
  ['warn,agent_client_protocol::jsonrpc=TRACE', JSON.stringify({ command, args, env: { KEY_NAME: 'a b' } })],
  ['off', JSON.stringify({ type: 'stdio', name: 'x', command, args, env: [{ name: 'KEY_NAME', value: 'a b' }] })],
])("conductor takes the Rust conductor's --log %s, and its forms of component", async (filter, component) => {
  const editor = drive([command, BIN, 'conductor', '--log', filter, 'agent', component]);
  expect((await editor.request('initialize', { protocolVersion: 1 })).result.authMethods[0].name).toBe('a b');
});

test.each([
  [['--log', 'conductor=loud', 'agent', 'node'], 'the levels are trace, debug'],
  [['agent', '{"command":"node",}'], 'The agent begins as JSON, but is not'],
  [['agent', '{"command":"node","env":{"A":1}}'], `The agent's "env" must be`],
  [['agent', '{"args":[]}'], 'needs a "command"'],
  [['agent', 'FOO=1'], 'The command is empty'],
  [['agent', "node it's"], 'open quote'],
])('conductor %j says what is wrong', async (words, cause) => {
  expect(await ferrule(['conductor', ...words])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test("config keeps an agent's variables", async () => {
  const { stdout } = await ferrule(['config', template('proxy'), '--for', 'zed', '--', 'FOO=1', command, script]);
  expect(Object.values<any>(JSON.parse(stdout).agent_servers)[0].args.slice(-3)).toEqual(['FOO=1', command, script]);
});

test('ask sends a Windows folder as it is, says why --yes could not allow, and closes its session', async () => {
  const { command: words, end } = await puppet();
  const asking = ferrule(['ask', words.map((word) => `"${word}"`).join(' '), 'hi', '--yes', '--cwd', 'C:\\work']);
  const agent = await end();
  await agent.answer('initialize', V1);
  expect(await agent.answer('session/new', { sessionId: 's' })).toMatchObject({ cwd: 'C:\\work' });
  const { id } = await agent.next('session/prompt');
  await agent.request('session/request_permission', permission('s', ['allow_always', 'reject_once']));
  const call = { sessionUpdate: 'tool_call_update', toolCallId: 't', title: 'List' };
  for (const update of [chunk('One.', 'a'), chunk('Two.', 'b'), call, chunk('Th'), call, chunk('ree.')])
    agent.update('s', update);
  agent.send({ id, result: { stopReason: 'end_turn' } });
  await agent.answer('session/close', {});
  const { code, stdout, stderr } = await asking;
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'One.\nTwo.\nThree.\n' });
  expect(stderr).toMatch(/Could not allow "Edit": the agent offers only to allow it always.*\n\[List\]\n$/);
});
