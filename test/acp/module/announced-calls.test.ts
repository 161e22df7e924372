// An agent may announce a tool call, and then ask permission with nothing but its id.
import { OnRequest, Permission, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { permission } from '../../support/acp-messages.js';
import { askPermission, proxied } from '../../support/turns.js';

describe.each([1, 2] as const)('in v%i', (protocolVersion) => {
  const callOf = (params: any) => (protocolVersion === 1 ? params.toolCall : params.subject.toolCall);
  const announce = protocolVersion === 1 ? 'tool_call' : 'tool_call_update';

  @Service()
  class NoDeletes {
    @OnRequest('session/request_permission', { protocol: protocolVersion === 1 ? 'acp' : 'acp2' })
    review(params: any, _ctx: any, next: any) {
      return callOf(params).kind === 'delete' ? Permission.reject(params) : next();
    }
  }

  const asking =
    (updates: object[], asked = {}) =>
    async (agent: any) => {
      updates.forEach((fields, at) =>
        agent.update({ sessionUpdate: at ? 'tool_call_update' : announce, toolCallId: 't', title: 'Tidy', ...fields }),
      );
      agent.say(await askPermission(agent, asked));
    };

  describe.each([
    ['a rule', [NoDeletes], 'allow' as const],
    ['a client’s permissions', [], ({ toolCall }: any) => toolCall.kind !== 'delete'],
  ])('%s', (_who, providers, permissions) => {
    test.each([
      ['as it was announced', [{ kind: 'delete' }], {}, 'no'],
      ['as it was changed since', [{ kind: 'read' }, { kind: 'delete' }, { status: 'pending' }], {}, 'no'],
      ['where the request has null', [{ kind: 'delete' }], { kind: null }, 'no'],
      ['with what the request adds', [{ kind: 'read' }], { kind: 'delete' }, 'no'],
      ['and not another', [{ kind: 'delete', toolCallId: 'other' }], {}, 'yes'],
    ])('sees the call %s', async (_name, updates, asked, answer) => {
      const chain = await proxied(providers, { protocolVersion, permissions, agent: asking(updates, asked) });
      expect((await chain.prompt('go')).text).toBe(answer);
    });
  });

  test('the editor gets the request as the agent sent it', async () => {
    const chain = await proxied([NoDeletes], {
      protocolVersion,
      agent: asking([{ kind: 'read', rawInput: { key: 1 } }]),
    });
    await chain.prompt('go');
    expect(callOf(chain.editorSaw.find(({ method }) => method === 'session/request_permission')!.params)).toEqual({
      toolCallId: 't',
    });
  });
});

test.each([
  [undefined, { kind: 'other', title: 'Go on?' }],
  [
    { type: 'tool_call', toolCall: { toolCallId: 't', kind: 'edit' } },
    { kind: 'edit', title: 'Go on?' },
  ],
  [
    { type: 'command', command: 'ls', cwd: '/' },
    { kind: 'execute', rawInput: { command: 'ls', cwd: '/' } },
  ],
])('a client’s permissions get the v2 subject %j as a tool call', async (subject, toolCall) => {
  const seen: unknown[] = [];
  const agent = ({ client, sessionId }: any) =>
    client.request('session/request_permission', {
      ...permission(sessionId),
      title: 'Go on?',
      toolCall: undefined,
      subject,
    });
  await (await proxied([], { protocolVersion: 2, agent, permissions: (request) => !seen.push(request) })).prompt('go');
  expect(seen).toMatchObject([{ toolCall }]);
});
