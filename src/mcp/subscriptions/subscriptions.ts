import { ErrorCode, RpcError } from '../../api/errors.js';
import { InvalidInput, messageOf } from '../../common/errors.js';
import { overLimit } from '../../common/limits.js';
import { needTasks } from '../../features/tasks/extension.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import type { McpCall } from '../call.js';
import type { ResourceItem } from '../catalog/items.js';
import { META, resourceNotFound } from '../eras.js';
import { findResource } from '../methods/resources.js';
import { CHANGES, type Listener } from './notification-bus.js';
import { ResourceWatches } from './resource-watches.js';

/** The fields of a listen request's filter, by the kind of list that each watches. */
export const LIST_FILTERS = {
  tools: 'toolsListChanged',
  prompts: 'promptsListChanged',
  resources: 'resourcesListChanged',
} as const;

/** A module that reads resources by hand has URIs that the catalog does not know. */
async function subscribable(uri: string, call: McpCall): Promise<Pick<ResourceItem, 'watch'> | undefined> {
  const { registry, chains } = call.server;
  if (registry.byKind.resource.size === 0) return chains.handles('resources/read') ? {} : undefined;
  return (await findResource(uri, call))?.[0];
}

function checkCount(count: number, call: McpCall): void {
  const { subscriptions } = call.server.settings.limits;
  if (count > subscriptions) throw overLimit('subscriptions', subscriptions, 'Too many subscriptions');
}

/** `resources/subscribe`, of the `initialize` revisions. */
export async function subscribe({ uri }: JsonObject, call: McpCall): Promise<JsonObject> {
  const { session } = call.connection;
  if (!session) throw new RpcError(ErrorCode.invalidRequest, 'Subscribing needs a session: send initialize first');
  const resource = await subscribable(uri as string, call);
  if (!resource) throw resourceNotFound(uri as string, call.client);
  const subscribed = (session.subscriptions ??= new Set());
  if (!subscribed.has(uri as string)) {
    checkCount(subscribed.size + 1, call);
    const { sessionBytes } = call.server.settings.limits;
    if ([...subscribed, uri as string].reduce((bytes, { length }) => bytes + length, 0) > sessionBytes)
      throw overLimit('sessionBytes', sessionBytes, 'The subscribed URIs are too long to keep');
  }
  subscribed.add(uri as string);
  if (resource.watch && call.connection.session === session) {
    await (session.watches ??= new ResourceWatches(call.connection))
      .add(uri as string, resource, call)
      .catch((error: unknown) => {
        subscribed.delete(uri as string);
        throw error;
      });
  }
  return {};
}

/** `resources/unsubscribe`. */
export function unsubscribe({ uri }: JsonObject, call: McpCall): JsonObject {
  const { session } = call.connection;
  session?.subscriptions?.delete(uri as string);
  session?.watches?.delete(uri as string);
  return {};
}

function listIn(filter: JsonObject, field: string, of: string, call: McpCall): string[] {
  const wanted = filter[field] ?? [];
  const isList = Array.isArray(wanted) && wanted.every((item) => typeof item === 'string');
  if (!isList) throw new InvalidInput(`notifications.${field} must be a list of ${of}`);
  checkCount(wanted.length, call);
  return wanted;
}

/** One that cannot be watched is left out like one that is not there, so that the others are still served. */
async function allowedUris(filter: JsonObject, watches: ResourceWatches, call: McpCall): Promise<Set<string>> {
  const allowed = new Set<string>();
  for (const uri of listIn(filter, 'resourceSubscriptions', 'URIs', call)) {
    const resource = await subscribable(uri, call);
    if (!resource) continue;
    await watches.add(uri, resource, call).then(
      () => allowed.add(uri),
      (err: unknown) => call.server.settings.logger.warn({}, `${uri} cannot be watched: ${messageOf(err)}`),
    );
  }
  return allowed;
}

async function allowedTasks(filter: JsonObject, call: McpCall): Promise<string[]> {
  if (filter.taskIds == null) return [];
  needTasks(call.client, 'notifications.taskIds');
  return (await call.server.tasks?.visible(listIn(filter, 'taskIds', 'task ids', call), call)) ?? [];
}

/** `subscriptions/listen`: stays open, and carries what the client asked for until either side ends it. */
export function listen(params: JsonObject, call: McpCall): Promise<JsonObject> {
  // It hears nothing until the acknowledgement, which must come first.
  const listener: Listener = { hear: () => undefined };
  const watches = new ResourceWatches(listener);
  return stayOpen(params.notifications as JsonObject, listener, watches, call).finally(() => watches.end());
}

async function stayOpen(
  filter: JsonObject,
  listener: Listener,
  watches: ResourceWatches,
  call: McpCall,
): Promise<JsonObject> {
  const { bus, capabilities, tasks } = call.server;
  const uris = await allowedUris(filter, watches, call);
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
      bus.listeners.delete(listener);
      resolve({ _meta });
    };
    listener.end = end;
    listener.hear = (method, details) => {
      const isWanted =
        method === CHANGES.resource
          ? uris.has(valueAt(details, 'uri') as string)
          : lists.some((list) => CHANGES[list] === method);
      if (isWanted) void call.notify(method, { ...details, _meta });
    };
    bus.listeners.add(listener);
    call.signal.addEventListener('abort', end);
    if (call.server.isClosing) end();
  });
}
