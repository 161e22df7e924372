import type { ClientSession } from '../../api/client-session.js';
import { within } from '../../util/awaitable.js';
import { AgentAbilities } from './capabilities.js';
import type { AcpClient } from './client.js';

/** Ends a connection that had one session. An agent that can close it gets `ms` to, since it may outlive us. */
export async function hangUp(client: AcpClient, session: ClientSession | undefined, ms: number): Promise<void> {
  if (session && new AgentAbilities(client.response).has('close')) await within(ms, session.close());
  await client.close();
}
