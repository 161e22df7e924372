import type { RequestTypeMap } from '@modelcontextprotocol/client';
import { isObject, valueAt } from '../util/json.js';
import type { NotificationName } from '../api/methods.js';
import type { Definition, MessageKind, Vocabulary } from '../router/vocabulary.js';

/** The required fields of a method that clients send, by path; or `'server'` for one that only servers send. */
type Requirements = Record<string, 'string' | 'object'> | 'server';

const REQUESTS: Record<keyof RequestTypeMap | `tasks/${'get' | 'update' | 'cancel'}`, Requirements> = {
  initialize: {},
  ping: {},
  'server/discover': {},
  'logging/setLevel': { level: 'string' },
  'completion/complete': { 'ref.type': 'string', 'argument.name': 'string' },
  'prompts/get': { name: 'string' },
  'prompts/list': {},
  'resources/list': {},
  'resources/templates/list': {},
  'resources/read': { uri: 'string' },
  'resources/subscribe': { uri: 'string' },
  'resources/unsubscribe': { uri: 'string' },
  'subscriptions/listen': { notifications: 'object' },
  'tools/call': { name: 'string' },
  'tools/list': {},
  'tasks/get': { taskId: 'string' },
  'tasks/update': { taskId: 'string', inputResponses: 'object' },
  'tasks/cancel': { taskId: 'string' },
  'elicitation/create': 'server',
  'roots/list': 'server',
  'sampling/createMessage': 'server',
};

const NOTIFICATIONS: Record<NotificationName<'mcp'>, Requirements> = {
  'notifications/initialized': {},
  'notifications/cancelled': {},
  'notifications/progress': {},
  'notifications/roots/list_changed': {},
  'notifications/elicitation/complete': 'server',
  'notifications/message': 'server',
  'notifications/prompts/list_changed': 'server',
  'notifications/resources/list_changed': 'server',
  'notifications/resources/updated': 'server',
  'notifications/subscriptions/acknowledged': 'server',
  'notifications/tools/list_changed': 'server',
};

function define(kind: MessageKind, table: Record<string, Requirements>): Definition[] {
  return Object.entries(table).map(([method, required]) => {
    const fields = Object.entries(required === 'server' ? {} : required).map(([path, type]) => ({
      keys: path.split('.'),
      fits: type === 'object' ? isObject : (value: unknown) => typeof value === 'string',
      fault: `${path} must be ${type === 'object' ? 'an object' : 'a string'}`,
    }));
    const check = (params: unknown) => fields.find(({ keys, fits }) => !fits(valueAt(params, ...keys)))?.fault;
    return { method, kind, from: required === 'server' ? 'agent' : 'client', check };
  });
}

const definitions = [...define('request', REQUESTS), ...define('notification', NOTIFICATIONS)];

/** MCP's methods, in both eras. */
export const mcpVocabulary: Vocabulary = () => definitions;

/** The requests in which the client can be asked something. */
export const ASKING_METHODS: ReadonlySet<string> = new Set(['tools/call', 'prompts/get', 'resources/read']);
