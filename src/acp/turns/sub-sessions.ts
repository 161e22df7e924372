import { posix, win32 } from 'node:path';
import type { Session } from '../../api/built-ins.js';
import type { ClientSession, SessionOptions, Turn } from '../../api/client-session.js';
import { cancelled, InvalidInput, messageOf } from '../../common/errors.js';
import { type Port, send, through } from '../../rpc/port.js';
import { unlessAborted } from '../../util/awaitable.js';
import { disposable } from '../../util/disposable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { AgentAbilities } from '../client/capabilities.js';
import { createClient } from '../client/client.js';
import { Inbox } from '../client/inbox.js';
import { sessionIdOf, unknownSession } from '../messages.js';
import type { ModuleEndpoint } from '../module/endpoint.js';
import type { AcpSession, Dependant } from '../module/session.js';
import { optionIdOf } from './menu.js';

/** What a sub-session takes over from its parent's set-up. */
const INHERITED = ['additionalDirectories', 'mcpServers', 'systemPrompt'];

/** A folder as a full path, which must lie in the workspace. The editor's system may not be ours. */
function folderWithin(workspace: readonly string[], folder: string): string {
  const [cwd = ''] = workspace;
  const system = posix.isAbsolute(cwd) ? posix : win32;
  const path = system.resolve(cwd, folder);
  const leadsOut = (way: string) => way === '..' || way.startsWith(`..${system.sep}`) || system.isAbsolute(way);
  if (workspace.some((root) => !leadsOut(system.relative(root, path)))) return path;
  throw new InvalidInput(`A sub-session must work within ${workspace.join(' or ')}, and ${path} lies outside`);
}

/** A sub-session's set-up, given its parent and the params of that one's. */
export function paramsUnder({ workspace }: Session, setUpParams: JsonObject, options: SessionOptions): SessionOptions {
  const given = Object.entries<unknown>(options).filter(([, value]) => value !== undefined);
  const inherited = Object.entries(setUpParams).filter(([field]) => INHERITED.includes(field));
  const params = Object.fromEntries([...inherited, ...given]) as SessionOptions;
  const additionalDirectories = params.additionalDirectories?.map((folder) => folderWithin(workspace, folder));
  return {
    ...params,
    cwd: folderWithin(workspace, options.cwd ?? (setUpParams.cwd as string)),
    ...(additionalDirectories && { additionalDirectories }),
  };
}

/** The sessions that a module opens for itself. They pass through its handlers, and the editor never hears of them. */
export class SubSessions {
  constructor(private readonly endpoint: ModuleEndpoint) {}

  /** Opens one as a client would, with the module's own entrance as that client's agent. */
  async open(parent: AcpSession, options: SessionOptions, signal: AbortSignal): Promise<ClientSession> {
    const { endpoint } = this;
    signal.throwIfAborted();
    if (parent.hasEnded) throw unknownSession(parent.id);
    const params = paramsUnder(parent.scope.session, parent.setUpParams, options);
    const inbox = new Inbox('reject', endpoint.app.settings.logger);
    const session = endpoint.sessions.beginUnder(parent, inbox);
    const agent = through(endpoint.fromClient, {
      request: (method, sent, exchange) => endpoint.request('client', method, sent, exchange, session),
    });
    const closed = new Promise<undefined>((resolve) => session.dependants.add({ close: () => resolve(undefined) }));
    const close = () => endpoint.sessions.end(session);
    const opening = createClient({ agent, inbox, response: endpoint.greeting, closed, close })
      .newSession(params)
      .then((opened) => this.#tiedTo(parent, session, opened));
    try {
      const handle = await unlessAborted(opening, signal);
      await this.#copyChoices(parent, session, agent, params, signal);
      return handle;
    } catch (error) {
      // The set-up is left to finish, or the agent would keep a session whose id nobody learnt.
      void opening.then((handle) => handle.close(), close);
      throw error;
    }
  }

  /** A message of the agent's, as the editor should get it. */
  asParents(params: unknown): unknown {
    let session = this.endpoint.sessions.get(sessionIdOf(params));
    if (!session?.parent) return params;
    while (session.parent) session = session.parent;
    return { ...(params as JsonObject), sessionId: session.id };
  }

  /** A reply to `session/list`, without them. */
  leaveOut(reply: unknown): unknown {
    const sessions = valueAt(reply, 'sessions');
    const { hiddenIds } = this.endpoint.sessions;
    if (hiddenIds.size === 0 || !Array.isArray(sessions)) return reply;
    return { ...(reply as JsonObject), sessions: sessions.filter((listed) => !hiddenIds.has(sessionIdOf(listed))) };
  }

  /** The handle for a sub-session, which is stopped and closed with its parent. */
  #tiedTo(parent: AcpSession, session: AcpSession, opened: ClientSession): ClientSession {
    const turns = new Set<Turn>();
    // The last first, or each that ends would start the next.
    const cancel = () => [...turns].reverse().forEach((turn) => turn.cancel());
    let closed: Promise<void> | undefined;
    const close = () => {
      cancel();
      return (closed ??= this.#close(session, opened).finally(() => parent.dependants.delete(dependant)));
    };
    const dependant: Dependant = { cancel: (id) => (id === parent.id ? cancel() : undefined), close };
    parent.dependants.add(dependant);
    if (parent.hasEnded) void close();
    const prompt: ClientSession['prompt'] = (input, extra) => {
      if (parent.isStopped) throw cancelled();
      const turn = opened.prompt(input, extra);
      const forget = () => turns.delete(turn);
      turns.add(turn);
      turn.result.then(forget, forget);
      return turn;
    };
    return disposable({ ...opened, prompt, close });
  }

  /** An agent that stores sessions would list this one on its next start, unless it is deleted. */
  async #close(session: AcpSession, opened: ClientSession): Promise<void> {
    const { app, sessions, greeting, neighbours } = this.endpoint;
    const note = (err: unknown) =>
      app.settings.logger.debug({ err }, `The agent kept the sub-session ${opened.id}: ${messageOf(err)}`);
    await opened.close().catch(note);
    await sessions.end(session);
    if (new AgentAbilities(greeting).has('delete'))
      await send(neighbours.agent, 'session/delete', { sessionId: opened.id }).catch(note);
  }

  /** Gives it its parent's mode and model, so that it may do no more than the user has let the parent do. */
  async #copyChoices(parent: AcpSession, session: AcpSession, agent: Port, given: SessionOptions, signal: AbortSignal) {
    const { id: sessionId, menu } = session;
    const chosen = new Set<unknown>(given.configOptions?.map(({ configId }) => configId));
    for (const option of parent.menu.agentOptions) {
      const [configId, value] = [optionIdOf(option), option.currentValue];
      const own = menu.agentOptions.find((other) => optionIdOf(other) === configId);
      if (!own || own.currentValue === value || chosen.has(configId)) continue;
      const type = typeof value === 'boolean' ? 'boolean' : this.endpoint.protocol === 'acp2' ? 'id' : undefined;
      await send(agent, 'session/set_config_option', { sessionId, configId, value, ...(type && { type }) }, signal);
    }
    const { modeId } = parent.menu;
    const isModeAnOption = menu.agentOptions.some(({ category }) => category === 'mode');
    if (modeId !== undefined && modeId !== menu.modeId && !isModeAnOption)
      await send(agent, 'session/set_mode', { sessionId, modeId }, signal);
  }
}
