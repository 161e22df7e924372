import { ErrorCode, RpcError } from '../../api/errors.js';
import { InvalidInput, messageOf } from '../../common/errors.js';
import { overLimit } from '../../common/limits.js';
import { passesGuards } from '../../router/target.js';
import type { JsonObject } from '../../util/json.js';
import type { McpAttempt, McpCall } from '../call.js';
import type { ResourceItem } from '../catalog/items.js';
import { updatesFor } from '../catalog/uri-spellings.js';
import { META } from '../eras/versions.js';
import { findResource, resourceNotFound } from '../methods/resources.js';
import { CHANGES, type Listener } from './notification-bus.js';
import { ResourceWatches } from './resource-watches.js';

/** The fields of a listen request's filter, by the kind of list that each watches. */
export const LIST_FILTERS = {
  tools: 'toolsListChanged',
  prompts: 'promptsListChanged',
  resources: 'resourcesListChanged',
} as const;

/**
 * The resource at a URI, if the caller may subscribe to it. Where the catalog has no resources and the module handles
 * `resources/read` itself, the guards of those handlers decide.
 */
async function subscribable(uri: string, attempt: McpAttempt): Promise<Pick<ResourceItem, 'watch'> | undefined> {
  const { call } = attempt;
  const { registry, chains } = call.server;
  const hasResources = registry.app.byKind.resource.size > 0 || registry.all('resource', call).length > 0;
  if (hasResources || registry.unlisted?.find(uri, call)) return (await findResource(uri, attempt))?.[0];
  if (!chains.handles('resources/read')) return undefined;
  for (const { target } of chains.find('request', 'resources/read')?.handlers ?? [])
    if (!(await passesGuards(target, attempt))) return undefined;
  return {};
}

function checkCount(count: number, call: McpCall): void {
  const { subscriptions } = call.server.settings.limits;
  if (count > subscriptions) throw overLimit('subscriptions', subscriptions, 'Too many subscriptions');
}

/** `resources/subscribe`, of the `initialize` revisions. */
export async function subscribe({ uri }: JsonObject, attempt: McpAttempt): Promise<JsonObject> {
  const { call } = attempt;
  const { session } = call.connection;
  if (!session) throw new RpcError(ErrorCode.invalidRequest, 'Subscribing needs a session: send initialize first');
  const resource = await subscribable(uri as string, attempt);
  if (!resource) throw resourceNotFound(uri as string, call.client);
  const subscribed = session.subscriptions;
  if (!subscribed.has(uri as string)) {
    checkCount(subscribed.size + 1, call);
    const { sessionBytes } = call.server.settings.limits;
    if ([...subscribed, uri as string].reduce((bytes, { length }) => bytes + length, 0) > sessionBytes)
      throw overLimit('sessionBytes', sessionBytes, 'The subscribed URIs are too long to keep');
    // A session that has ended meanwhile would never give the room back.
    if (call.connection.session === session) session.weight?.setSubscriptions([...subscribed, uri as string]);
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
export function unsubscribe({ uri }: JsonObject, { call }: McpAttempt): JsonObject {
  const { session } = call.connection;
  session?.subscriptions.delete(uri as string);
  session?.watches?.delete(uri as string);
  return {};
}

/** One of a filter's lists of strings. */
export function listIn(filter: JsonObject, field: string, of: string, call: McpCall): string[] {
  const wanted = filter[field] ?? [];
  const isList = Array.isArray(wanted) && wanted.every((item) => typeof item === 'string');
  if (!isList) throw new InvalidInput(`notifications.${field} must be a list of ${of}`);
  checkCount(wanted.length, call);
  return wanted;
}

/** The URIs in a filter that will be watched. One that is missing or fails is left out, and the others are served. */
async function allowedUris(filter: JsonObject, watches: ResourceWatches, attempt: McpAttempt): Promise<Set<string>> {
  const { call } = attempt;
  const allowed = new Set<string>();
  for (const uri of listIn(filter, 'resourceSubscriptions', 'URIs', call)) {
    const resource = await subscribable(uri, attempt);
    if (!resource) continue;
    await watches.add(uri, resource, call).then(
      () => allowed.add(uri),
      (err: unknown) => call.server.settings.logger.warn({}, `${uri} cannot be watched: ${messageOf(err)}`),
    );
  }
  return allowed;
}

/** `subscriptions/listen`: stays open, and carries what the client asked for until either side ends it. */
export function listen(params: JsonObject, attempt: McpAttempt): Promise<JsonObject> {
  // The listener ignores changes for now, since the acknowledgement must be sent first.
  const listener: Listener = { hear: () => undefined };
  const watches = new ResourceWatches(listener);
  return stayOpen(params.notifications as JsonObject, listener, watches, attempt).finally(() => watches.end());
}

async function stayOpen(
  filter: JsonObject,
  listener: Listener,
  watches: ResourceWatches,
  attempt: McpAttempt,
): Promise<JsonObject> {
  const { call } = attempt;
  const { bus, capabilities, features } = call.server;
  const uris = await allowedUris(filter, watches, attempt);
  const ofFeatures = (await Promise.all(features.map((feature) => feature.subscribe(filter, call)))).flatMap(
    (one) => one ?? [],
  );
  const lists = (['tools', 'prompts', 'resources'] as const).filter(
    (list) => filter[LIST_FILTERS[list]] === true && capabilities[list],
  );
  const _meta = { [META.subscriptionId]: call.exchange?.id };
  const send = (method: string, params: object | undefined) => call.notify(method, { ...params, _meta });
  const notifications = {
    ...Object.fromEntries(lists.map((list) => [LIST_FILTERS[list], true])),
    ...(uris.size > 0 && { resourceSubscriptions: [...uris] }),
    ...Object.fromEntries(ofFeatures.flatMap(({ acknowledged }) => Object.entries(acknowledged))),
  };
  attempt.signal.throwIfAborted();
  void send('notifications/subscriptions/acknowledged', { notifications });

  return new Promise((resolve) => {
    const stops = ofFeatures.map((subscription) => subscription.start(send));
    const listenerSets = [bus.listeners, bus.listenersOf(call.outerScope)];
    const subscribed = bus.subscriptionsFor(listener);
    for (const uri of uris) subscribed.add(uri);
    const end = () => {
      subscribed.end();
      for (const stop of stops) stop();
      for (const listeners of listenerSets) listeners?.delete(listener);
      resolve({ _meta });
    };
    listener.end = end;
    listener.hear = (method, details) => {
      if (method === CHANGES.resource) for (const update of updatesFor(subscribed, details)) void send(method, update);
      else if (lists.some((list) => CHANGES[list] === method)) void send(method, details);
    };
    for (const listeners of listenerSets) listeners?.add(listener);
    attempt.signal.addEventListener('abort', end);
    if (call.server.isClosing) end();
  });
}
