import { ErrorCode, InvalidInput, RpcError } from '../api/errors.js';
import { type JsonObject, valueAt } from '../api/json.js';
import { overLimit } from '../api/limits.js';
import type { McpCall } from './call.js';
import { META, resourceNotFound } from './eras.js';
import { CHANGES, type Listener } from './hub.js';
import { findResource } from './resources.js';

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

async function allowedUris(wanted: unknown, call: McpCall): Promise<Set<string>> {
  const isList = Array.isArray(wanted) && wanted.every((uri) => typeof uri === 'string');
  if (!isList) throw new InvalidInput('notifications.resourceSubscriptions must be a list of URIs');
  checkCount(wanted.length, call);
  const allowed = new Set<string>();
  for (const uri of wanted) if (await maySubscribe(uri, call)) allowed.add(uri);
  return allowed;
}

/** `subscriptions/listen`: stays open, and carries what the client asked for until either side ends it. */
export async function listen(params: JsonObject, call: McpCall): Promise<JsonObject> {
  const { hub, capabilities } = call.server;
  const filter = params.notifications as JsonObject;
  const uris = await allowedUris(filter.resourceSubscriptions ?? [], call);
  const lists = (['tools', 'prompts', 'resources'] as const).filter(
    (list) => filter[LIST_FILTERS[list]] === true && capabilities[list],
  );
  const _meta = { [META.subscriptionId]: call.id };
  const notifications = {
    ...Object.fromEntries(lists.map((list) => [LIST_FILTERS[list], true])),
    ...(uris.size > 0 && { resourceSubscriptions: [...uris] }),
  };
  call.signal.throwIfAborted();
  void call.notify('notifications/subscriptions/acknowledged', { notifications, _meta });

  return new Promise((resolve) => {
    const end = () => {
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
