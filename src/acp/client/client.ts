import type { ClientSession, SessionOptions } from '../../api/client-session.js';
import type { AcpPeer } from '../../api/context.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import type { Result } from '../../api/methods.js';
import { Exchange, type Port, send } from '../../rpc/port.js';
import { disposable } from '../../util/disposable.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { sessionIdOf } from '../messages.js';
import { AgentAbilities } from './capabilities.js';
import type { Inbox } from './inbox.js';
import { Leases } from './leases.js';
import { absolutePath } from './paths.js';
import { LeasedSession } from './session.js';

/** The params of a set-up that names a session. Aborting `signal` gives up this caller's wait and no other's. */
export type StoredSessionOptions = SessionOptions & { sessionId: string; signal?: AbortSignal };

/** A connection to an agent. `request` and `notify` reach the methods that have no shorthand here. */
export interface AcpClient extends AcpPeer, AsyncDisposable {
  /** The version that was settled on. */
  readonly protocolVersion: 1 | 2;
  /** The agent's whole reply to `initialize`. In v2 it is a `Result<'initialize', 'acp2'>`. */
  readonly response: Result<'initialize', 'acp'>;
  /** Resolves when the connection has ended: to the error, if it failed. */
  readonly closed: Promise<RpcError | undefined>;
  /** Signs in by one of `response.authMethods`. */
  authenticate(methodId: string): Promise<void>;
  newSession(options?: SessionOptions): Promise<ClientSession>;
  /** Opens a stored session, with its history replayed. Callers who load one session at once share it. */
  loadSession(options: StoredSessionOptions): Promise<ClientSession>;
  /** Opens a stored session without its history. */
  resumeSession(options: StoredSessionOptions): Promise<ClientSession>;
  /** Opens a copy of a session. An unstable ACP method. */
  forkSession(options: SessionOptions & { sessionId: string }): Promise<ClientSession>;
  /** Ends the connection, and the agent's process tree. */
  close(): Promise<void>;
}

/** A chain that has answered `initialize`. */
export interface Initialized extends Pick<AcpClient, 'closed' | 'close'> {
  agent: Port;
  inbox: Inbox;
  response: JsonObject;
}

/** The client for an initialized chain. */
export function createClient({ agent, inbox, response, ...ending }: Initialized): AcpClient {
  const abilities = new AgentAbilities(response);
  const { isV2 } = abilities;

  const leases = new Leases(async (session) => {
    try {
      if (abilities.has('close')) await send(agent, 'session/close', { sessionId: session.id });
      else agent.notify('session/cancel', { sessionId: session.id });
    } catch (error) {
      if (!(error instanceof RpcError && error.code === ErrorCode.notFound)) throw error;
    } finally {
      inbox.sessions.delete(session.id);
      session.end(undefined);
    }
  });

  function setUp(action: string, options: SessionOptions & { sessionId?: string }): Promise<LeasedSession> {
    return new Promise((resolve, reject) => {
      const mcpServers = (options.mcpServers ?? []).map((server) => (isV2 ? { type: 'stdio', ...server } : server));
      const params: JsonObject = { ...options, cwd: absolutePath(options.cwd ?? '.'), mcpServers };
      if (options.additionalDirectories) params.additionalDirectories = options.additionalDirectories.map(absolutePath);
      abilities.check(action, params);
      // v2 has no load: it resumes, and asks for a replay.
      const replays = isV2 && action === 'load';
      inbox.beginSetUp();
      // A callback, so that the session is known before the next update is delivered.
      const exchange = new Exchange((error, result) => {
        const id = action === 'new' || action === 'fork' ? sessionIdOf(result) : options.sessionId;
        const session = error || id === undefined ? undefined : new LeasedSession(id, agent, isV2);
        if (session && isObject(result)) session.response = result;
        inbox.endSetUp(session);
        if (session) resolve(session);
        else
          reject(
            error ?? new RpcError(ErrorCode.internalError, `The agent's reply to session/${action} has no sessionId`),
          );
      });
      agent.request(
        `session/${replays ? 'resume' : action}`,
        replays ? { ...params, replayFrom: { type: 'start' } } : params,
        exchange,
      );
    });
  }

  async function create(action: string, options: SessionOptions): Promise<ClientSession> {
    const session = await setUp(action, options);
    return leases.acquire(session.id, action === 'new', () => Promise.resolve(session));
  }

  const reopen = (action: string, { signal, ...options }: StoredSessionOptions) =>
    leases.acquire(options.sessionId, action === 'load', () => setUp(action, options), signal);

  return disposable<Omit<AcpClient, keyof AsyncDisposable>>({
    ...ending,
    protocolVersion: isV2 ? 2 : 1,
    response: response as AcpClient['response'],
    request: (method, params, options) => send(agent, method, params, options?.signal) as Promise<never>,
    async notify(method, params) {
      agent.notify(method, params);
      await agent.pressure();
    },
    async authenticate(methodId) {
      await send(agent, isV2 ? 'auth/login' : 'authenticate', { methodId });
    },
    newSession: (options = {}) => create('new', options),
    forkSession: (options) => create('fork', options),
    loadSession: (options) => reopen('load', options),
    resumeSession: (options) => reopen('resume', options),
  });
}
