import type { LoggingLevel } from '@modelcontextprotocol/server';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { InvalidInput } from '../../common/errors.js';
import { TASKS_EXTENSION, tasksFor } from '../../features/tasks/extension.js';
import type { Awaitable } from '../../util/awaitable.js';
import type { JsonObject } from '../../util/json.js';
import type { McpCall } from '../call.js';
import { LOG_LEVELS, MODERN_VERSION } from '../eras.js';
import { listen, subscribe, unsubscribe } from '../subscriptions/subscriptions.js';
import { mcpVocabulary } from '../vocabulary.js';
import { complete } from './completion.js';
import { listItems, listResources } from './lists.js';
import { getPrompt } from './prompts.js';
import { readResource } from './resources.js';
import { callTool } from './tools.js';

type Method = (params: JsonObject, call: McpCall) => Awaitable<JsonObject>;

/** The default answer to `initialize`. */
export function initialize(_params: JsonObject, { server, client }: McpCall): JsonObject {
  const { info, instructions } = server.settings;
  return {
    protocolVersion: client.version,
    capabilities: structuredClone(server.capabilities),
    serverInfo: { ...info },
    instructions,
  };
}

const METHODS: Record<string, Method> = {
  initialize,
  ping: () => ({}),
  'server/discover': (_params, { server }) => ({
    supportedVersions: [MODERN_VERSION],
    capabilities: structuredClone({ ...server.capabilities, ...(server.tasks && { extensions: TASKS_EXTENSION }) }),
    instructions: server.settings.instructions,
  }),
  'logging/setLevel': ({ level }, { client }) => {
    if (!LOG_LEVELS.includes(level)) throw new InvalidInput(`level must be one of ${LOG_LEVELS.join(', ')}`);
    client.logLevel = level as LoggingLevel;
    return {};
  },
  'tools/list': (params, call) => listItems('tools', call.server.registry.list('tool'), params, call),
  'tools/call': callTool,
  'tasks/get': (params, call) => tasksFor(call).get(params, call),
  'tasks/update': (params, call) => tasksFor(call).update(params, call),
  'tasks/cancel': (params, call) => tasksFor(call).cancel(params, call),
  'prompts/list': (params, call) => listItems('prompts', call.server.registry.list('prompt'), params, call),
  'prompts/get': getPrompt,
  'resources/list': listResources,
  'resources/templates/list': (params, call) =>
    listItems(
      'resourceTemplates',
      call.server.registry.list('resource').filter(({ template }) => template),
      params,
      call,
    ),
  'resources/read': readResource,
  'resources/subscribe': subscribe,
  'resources/unsubscribe': unsubscribe,
  'subscriptions/listen': listen,
  'completion/complete': complete,
};

/** What each of MCP's requests does at the end of its chain, by method. Each checks its params: handlers may have replaced them. */
export const BUILT_IN_METHODS = new Map<string, Method>(
  mcpVocabulary().flatMap(({ method, check }) => {
    const answer = METHODS[method];
    if (!answer) return [];
    const checked: Method = (params, call) => {
      const fault = check(params);
      if (fault) throw new RpcError(ErrorCode.invalidParams, `Invalid params for ${method}: ${fault}`);
      return answer(params, call);
    };
    return [[method, checked] as const];
  }),
);
