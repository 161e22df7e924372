import { expect } from 'vitest';
import { prompt } from '../support/acp-messages.js';
import { gate } from '../support/waiting.js';

/** The official client runs, permits and cancels the turns of the `lab` agent at the other end of `stream`. */
export async function expectOfficialTurns(sdk: any, version: number, stream: unknown) {
  const waiting = gate();
  let [text, idle] = ['', gate<any>()];
  const client = sdk
    .client({ name: 'official' })
    .onRequest('session/request_permission', ({ params }: any) => ({
      outcome: { outcome: 'selected', optionId: params.options.find((o: any) => o.kind === 'allow_once').optionId },
    }))
    .onNotification('session/update', ({ params: { update } }: any) => {
      if (update.sessionUpdate === 'agent_message_chunk') text += update.content.text;
      if (text === 'waiting') waiting.open();
      if (update.state === 'idle') idle.open(update);
    });

  await client.connectWith(stream, async (agent: any) => {
    const info = { name: 'official', version: '1' };
    const greeting = await agent.request('initialize', { protocolVersion: version, ...(version === 2 && { info }) });
    expect(greeting).toMatchObject({ protocolVersion: version });
    expect(greeting.info ?? greeting.agentInfo).toEqual({ name: 'lab', version: '1.0.0' });
    const { sessionId } = await agent.request('session/new', { cwd: '/work', mcpServers: [] });
    async function turn(words: string) {
      [text, idle] = ['', gate()];
      const reply = await agent.request('session/prompt', prompt(sessionId, words));
      const { stopReason } = version === 1 ? reply : await idle;
      await expect.poll(() => text, { timeout: 20_000 }).not.toBe('');
      return [stopReason, text];
    }

    expect(await turn('hello')).toEqual(['end_turn', 'echo: hello']);
    expect(await turn('confirm')).toEqual(['end_turn', 'confirmed: true']);
    const cancelled = turn('wait');
    await waiting;
    await agent.notify('session/cancel', { sessionId });
    expect((await cancelled)[0]).toBe('cancelled');
    await agent.request('session/close', { sessionId });
    await expect(turn('hello')).rejects.toMatchObject({ code: -32002 });
  });
}
