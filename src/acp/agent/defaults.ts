import { randomUUID } from 'node:crypto';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { methodNotFound } from '../../common/errors.js';
import { deadEnd, type Port, through } from '../../rpc/port.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { sessionIdOf, unknownSession } from '../messages.js';
import type { ModuleEndpoint } from '../module/endpoint.js';

/** The capability that announces each optional session method. */
const OPTIONAL = {
  delete: 'session/delete',
  fork: 'session/fork',
  archive: 'session/archive',
  status: 'session/status',
  options: 'session/options',
  title: 'session/set_title',
};
const OPTIONAL_IN_V1 = { ...OPTIONAL, list: 'session/list', resume: 'session/resume' };

function initialize({ protocol, app }: ModuleEndpoint): JsonObject {
  const chains = app.router.chains[protocol].client;
  const info = { ...app.settings.info };
  const offered = (table: Record<string, string>) => ({
    additionalDirectories: {},
    ...Object.fromEntries(
      Object.entries(table).flatMap(([name, method]) => (chains.handles(method) ? [[name, {}]] : [])),
    ),
  });
  if (protocol === 'acp2')
    return { protocolVersion: 2, info, capabilities: { session: offered(OPTIONAL) }, authMethods: [] };
  const agentCapabilities = {
    loadSession: chains.handles('session/load'),
    sessionCapabilities: { close: {}, ...offered(OPTIONAL_IN_V1) },
    ...(chains.handles('logout') && { auth: { logout: {} } }),
  };
  return { protocolVersion: 1, agentInfo: info, agentCapabilities, authMethods: [] };
}

/**
 * Answers a v2 `session/resume`. The order is fixed: the history (which a handler sends before `next()`),
 * `replay_complete`, the state, and then the reply.
 */
function resume(endpoint: ModuleEndpoint, params: JsonObject, isHandled: boolean): JsonObject {
  const sessionId = sessionIdOf(params);
  const session = endpoint.sessions.get(sessionId);
  if (!isHandled && !session?.isOpen && !session?.replaces) throw unknownSession(sessionId);
  if (!isHandled && params.replayFrom)
    throw new RpcError(ErrorCode.invalidParams, 'This agent keeps no history to replay');
  if (params.replayFrom && valueAt(params.replayFrom, 'type') !== 'start')
    throw new RpcError(ErrorCode.invalidParams, 'This agent replays only from the start');
  const update = (fields: JsonObject) =>
    endpoint.neighbours.client.notify('session/update', { sessionId, update: fields });
  if (params.replayFrom) update({ sessionUpdate: 'replay_complete' });
  update({
    sessionUpdate: 'state_update',
    state: session?.prompts.some(({ isInTurn }) => isInTurn) ? 'running' : 'idle',
  });
  return {};
}

function answer(endpoint: ModuleEndpoint, method: string, params: JsonObject): JsonObject {
  const isHandled = endpoint.app.router.chains[endpoint.protocol].client.handles(method);
  const isV2 = endpoint.protocol === 'acp2';
  if (method === 'initialize') return initialize(endpoint);
  if (method === 'session/new' || (method === 'session/fork' && isHandled)) return { sessionId: randomUUID() };
  if (method === 'session/resume' && isV2) return resume(endpoint, params, isHandled);
  if (method === 'session/list' && (isV2 || isHandled)) {
    const sessions = endpoint.sessions.open.map(({ id, scope }) => ({ sessionId: id, cwd: scope.session.cwd }));
    return { sessions: sessions.filter(({ cwd }) => params.cwd == null || cwd === params.cwd) };
  }
  if (method === 'session/close') {
    if (!endpoint.sessions.get(sessionIdOf(params))) throw unknownSession(sessionIdOf(params));
    return {};
  }
  if (isHandled && ['session/load', 'session/resume', 'session/delete'].includes(method)) return {};
  throw methodNotFound(method);
}

/**
 * The port that ends an agent's chains. It answers `initialize` and the requests that open, list or end sessions.
 * Anything else is "method not found".
 */
export function agentDefaults(endpoint: () => ModuleEndpoint): Port {
  return through(deadEnd(), {
    request(method, params, exchange) {
      try {
        exchange.resolve(answer(endpoint(), method, isObject(params) ? params : {}));
      } catch (error) {
        exchange.reject(error);
      }
    },
  });
}
