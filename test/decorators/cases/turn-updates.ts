import type { AcpContext, ClientSession, SessionUpdate, Turn } from 'ferrule';

export async function read(turn: Turn, session: ClientSession, ctx: AcpContext) {
  const texts: string[] = [];
  for await (const update of turn) {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
      texts.push(update.content.text);
    if (update.sessionUpdate === 'tool_call_update') texts.push(update.toolCallId);
    if (update.sessionUpdate === 'state_update') texts.push(update.state);
    if (update.sessionUpdate === '_acme/progress') texts.push(String(update.percent));
    // @ts-expect-error A tool call is no message.
    if (update.sessionUpdate === 'tool_call') texts.push(update.messageId);
    await ctx.update(update);
  }
  session.onUpdate((update) => update.sessionUpdate === 'usage_update' && update.used.toFixed());
  session.onUpdate((update: SessionUpdate) => update.sessionUpdate);
  return session.updates.map((update) => (update.sessionUpdate === 'plan' ? update.entries.length : 0));
}
