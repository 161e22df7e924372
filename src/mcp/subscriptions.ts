import { ErrorCode, InvalidInput, RpcError } from '../api/errors.js';
import { type JsonObject, valueAt } from '../api/json.js';
import { overLimit } from '../api/limits.js';
import type { McpCall } from './call.js';
import { META, resourceNotFound } from './eras.js';
import { CHANGES, type Listener } from './hub.js';
import { findResource } from './resources.js';
import { needTasks } from './tasks/extension.js';

/** The fields of a listen request's filter, by the kind of list that each watches. */
export const LIST_FILTERS = {
  tools: 'toolsListChanged',
  prompts: 'promptsListChanged',
  resources: 'resourcesListChanged',
} as const;

/** A module that reads resources by hand has URIs that the catalog does not know. */
async function maySubscribe(uri: string, call: McpCall): Promise<boolean> {
  const { registry, chains } = call.server;
  if (registry.shelves.resource.size === 0) return chains.handles('resources/read');
  return (await findResource(uri, call)) !== undefined;
}

function checkCount(count: number, call: McpCall): void {
  const { subscriptions } = call.server.settings.limits;
  if (count > subscriptions) throw overLimit('subscriptions', subscriptions, 'Too many subscriptions');
}

/** `resources/subscribe`, of the `initialize` revisions. */
export async function subscribe({ uri }: JsonObject, call: McpCall): Promise<JsonObject> {
  const { session } = call.connection;
  if (!session) throw new RpcError(ErrorCode.invalidRequest, 'Subscribing needs a session: send initialize first');
  if (!(await maySubscribe(uri as string, call))) throw resourceNotFound(uri as string, call.client);
  const subscribed = (session.subscriptions ??= new Set());
  if (!subscribed.has(uri as string)) checkCount(subscribed.size + 1, call);
  subscribed.add(uri as string);
  return {};
}

/** `resources/unsubscribe`. */
export function unsubscribe({ uri }: JsonObject, call: McpCall): JsonObject {
  call.connection.session?.subscriptions?.delete(uri as string);
  return {};
}

function listIn(filter: JsonObject, field: string, of: string, call: McpCall): string[] {
  const wanted = filter[field] ?? [];
  const isList = Array.isArray(wanted) && wanted.every((item) => typeof item === 'string');
  if (!isList) throw new InvalidInput(`notifications.${field} must be a list of ${of}`);
  checkCount(wanted.length, call);
  return wanted;
}

async function allowedUris(filter: JsonObject, call: McpCall): Promise<Set<string>> {
  const allowed = new Set<string>();
  for (const uri of listIn(filter, 'resourceSubscriptions', 'URIs', call))
    if (await maySubscribe(uri, call)) allowed.add(uri);
  return allowed;
}

async function allowedTasks(filter: JsonObject, call: McpCall): Promise<string[]> {
  if (filter.taskIds == null) return [];
  needTasks(call.client, 'notifications.taskIds');
  return (await call.server.tasks?.visible(listIn(filter, 'taskIds', 'task ids', call), call)) ?? [];
}

/** `subscriptions/listen`: stays open, and carries what the client asked for until either side ends it. */
export async function listen(params: JsonObject, call: McpCall): Promise<JsonObject> {
  const { hub, capabilities, tasks } = call.server;
  const filter = params.notifications as JsonObject;
  const uris = await allowedUris(filter, call);
  const taskIds = await allowedTasks(filter, call);
  const lists = (['tools', 'prompts', 'resources'] as const).filter(
    (list) => filter[LIST_FILTERS[list]] === true && capabilities[list],
  );
  const _meta = { [META.subscriptionId]: call.id };
  const notifications = {
    ...Object.fromEntries(lists.map((list) => [LIST_FILTERS[list], true])),
    ...(uris.size > 0 && { resourceSubscriptions: [...uris] }),
    ...(taskIds.length > 0 && { taskIds }),
  };
  call.signal.throwIfAborted();
  void call.notify('notifications/subscriptions/acknowledged', { notifications, _meta });

  return new Promise((resolve) => {
    const watches = taskIds.map((id) =>
      tasks?.watch(id, (task) => call.notify('notifications/tasks', { ...task, _meta })),
    );
    const end = () => {
      for (const unwatch of watches) unwatch?.();
      hub.listeners.delete(listener);
      resolve({ _meta });
    };
    const listener: Listener = {
      end,
      hear(method, details) {
        const isWanted =
          method === CHANGES.resource
            ? uris.has(valueAt(details, 'uri') as string)
            : lists.some((list) => CHANGES[list] === method);
        if (isWanted) void call.notify(method, { ...details, _meta });
      },
    };
    hub.listeners.add(listener);
    call.signal.addEventListener('abort', end);
    if (call.server.isClosing) end();
  });
}
