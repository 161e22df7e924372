import { bridge } from '../acp/bridge/bridge.js';
import { initializeParams } from '../acp/client/capabilities.js';
import type { AcpClient } from '../acp/client/client.js';
import { hangUp } from '../acp/client/hang-up.js';
import type { Permissions } from '../acp/client/inbox.js';
import type { ClientSession, PromptInput } from '../api/client-session.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import type { Class } from '../api/schema-source.js';
import { DEFAULT_LIMITS } from '../common/limits.js';
import { Module } from '../decorators/module.js';
import { within } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import { App } from './app.js';
import { componentOf, moduleComponent, type Program } from './components.js';
import { APP_OPTIONS, type AppOptions } from './options.js';

/** The options of `connect`. */
export interface ConnectOptions extends AppOptions {
  /** Its handlers answer the agent's requests, and its tools are offered to the agent. */
  module?: Class;
  /** Decides the permission requests that no handler answers. By default `'reject'`. */
  permissions?: Permissions;
  /** The version to ask for: 1, or 2 for the preview. By default 1, unless `module` has only v2 handlers. */
  protocolVersion?: 1 | 2;
  /** Client capabilities to advertise besides those that follow from the module's handlers. */
  capabilities?: JsonObject;
  /** Aborting it gives up connecting. */
  signal?: AbortSignal;
}

/** The options of `ask`. Aborting `signal` cancels the turn. */
export interface AskOptions extends ConnectOptions {
  cwd?: string;
}

const CONNECT_OPTIONS = [...APP_OPTIONS, 'module', 'permissions', 'protocolVersion', 'capabilities', 'signal'];

@Module({ name: 'ferrule' })
class PlainClient {}

/** Starts an agent, or reaches one on the network, and initializes it. */
export async function connect(agent: Program, options: ConnectOptions = {}): Promise<AcpClient> {
  const { module = PlainClient, permissions = 'reject', capabilities, signal, trace } = options;
  const app = new App(module, options, CONNECT_OPTIONS);
  const { settings, router } = app;
  const { protocolVersion = router.obstacles.acp.length === 0 ? 1 : 2 } = options;
  const last = componentOf(agent, 'agent', settings);
  const components = [moduleComponent(app, 'client'), bridge(settings, last), last];
  const params = initializeParams(app, protocolVersion, capabilities);
  const { openClient } = await import('../acp/client/open.js');
  return openClient(components, params, { ...settings, trace, permissions, signal });
}

/** Asks an agent one thing, and gives the text of its answer. Rejects unless the turn ends with `end_turn`. */
export async function ask(agent: Program, prompt: PromptInput, { cwd, ...options }: AskOptions = {}): Promise<string> {
  const { signal } = options;
  const client = await connect(agent, options);
  const shutdownMs = options.limits?.shutdownMs ?? DEFAULT_LIMITS.shutdownMs;
  let session: ClientSession | undefined;
  let stop = (): unknown => client.close();
  const onAbort = () => void stop();
  signal?.addEventListener('abort', onAbort);
  try {
    signal?.throwIfAborted();
    session = await client.newSession({ cwd });
    const turn = session.prompt(prompt);
    stop = () => {
      turn.cancel();
      return within(shutdownMs, turn.result).then((hasEnded) => (hasEnded ? undefined : client.close()));
    };
    const [{ stopReason }, text] = await Promise.all([turn.result, turn.text()]);
    signal?.throwIfAborted();
    if (stopReason !== 'end_turn')
      throw new RpcError(ErrorCode.internalError, `The turn ended with ${stopReason}`, { stopReason, text });
    return text;
  } catch (error) {
    throw signal?.aborted ? signal.reason : error;
  } finally {
    signal?.removeEventListener('abort', onAbort);
    await hangUp(client, session, shutdownMs);
  }
}
