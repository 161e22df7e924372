import { openClient } from '../acp/client/open.js';
import { VERSIONS } from '../acp/messages.js';
import { paramsUnder } from '../acp/turns/sub-sessions.js';
import type { ClientSession, SessionOptions } from '../api/client-session.js';
import type { AcpContext } from '../api/context.js';
import { MODERN_VERSION } from '../mcp/eras/versions.js';
import type { App } from '../server/app.js';
import { disposable } from '../util/disposable.js';
import { McpChecks } from './mcp-checks.js';
import { type AgentScript, scriptedAgent } from './scripted-agent.js';

/** A test context's `newSession`: a real session on an agent of its own, which runs the test's script. */
export async function openScriptedSession(
  app: App,
  script: AgentScript | undefined,
  { protocol, session, signal }: Pick<AcpContext, 'protocol' | 'session' | 'signal'>,
  options: SessionOptions = {},
): Promise<ClientSession> {
  if (!script)
    throw new Error('The method opens a session, but the test gave no agent for it. Pass { subSession: … }.');
  if (!session) throw new Error('There is no session for ctx.newSession to open one under');
  const params = paramsUnder(session, { cwd: session.cwd }, options);
  const agent = scriptedAgent(script, {}, new McpChecks(MODERN_VERSION, app.mcp));
  const settings = { ...app.settings, permissions: 'reject' as const, signal };
  const client = await openClient([agent], { protocolVersion: VERSIONS[protocol] }, settings);
  const opened = await client.newSession(params);
  return disposable({ ...opened, close: () => opened.close().then(() => client.close()) });
}
