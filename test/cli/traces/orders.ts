import { connect, type Program } from 'ferrule';

/**
 * Plays the editor of a chain that has fixtures/redact.ts in it, for over 5,000 messages. Among them are one prompt
 * that is changed, one tool call that fails and one request that is never answered.
 */
export async function askAboutOrders(chain: Program, cwd: string): Promise<void> {
  const client = await connect(chain, { protocolVersion: 1, permissions: 'allow' });
  const session = await client.newSession({ cwd });
  for (let turn = 0; turn < 34; turn++) {
    const sender = turn === 9 ? 'ada@example.com' : 'the shop';
    await session.prompt(`Look up the next ten orders.\nThey came from ${sender}, who is waiting.`).result;
    if (turn === 20) client.request('session/list', {}).catch(() => undefined);
  }
  await client.close();
}
