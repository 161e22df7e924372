import { createTestChain } from 'ferrule/testing';
import { expect, onTestFinished, test } from 'vitest';
import AppModule from './app.js';

test.each([
  ['delete', 'no'],
  ['edit', 'yes'],
] as const)('an agent that asks to %s hears %s', async (kind, answer) => {
  const chain = await createTestChain(AppModule, {
    permissions: 'allow',
    agent: async (agent) => {
      expect(await agent.callTool('rules')).toMatchObject({ content: [{ text: 'Delete no files.' }] });
      const { outcome } = await agent.client.request('session/request_permission', {
        sessionId: agent.sessionId,
        toolCall: { toolCallId: '1', kind },
        options: [
          { optionId: 'yes', name: 'Allow', kind: 'allow_once' },
          { optionId: 'no', name: 'Reject', kind: 'reject_once' },
        ],
      });
      agent.say(outcome.outcome === 'selected' ? outcome.optionId : 'cancelled');
    },
  });
  onTestFinished(() => chain.close());
  expect(await chain.prompt('Tidy up')).toMatchObject({ text: answer });
});
