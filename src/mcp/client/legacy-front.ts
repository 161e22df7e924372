import type { LoggingLevel } from '@modelcontextprotocol/server';
import { randomUUID } from 'node:crypto';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { cancelled } from '../../common/errors.js';
import { Exchange, type Port, send, through } from '../../rpc/port.js';
import { deferred } from '../../util/awaitable.js';
import { isObject, type JsonObject, valueAt, viaJson } from '../../util/json.js';
import { type ClientProfile, META, MODERN_VERSION, toLegacy } from '../eras.js';
import { MAX_ROUNDS, type Question } from '../questions/round.js';
import { LIST_FILTERS } from '../subscriptions/subscriptions.js';

/** Serves a client of the `initialize` revisions from a server that speaks only the 2026 one. */
export class LegacyFront implements Port {
  readonly #subscriptions = new Set<string>();
  #listening: Exchange | undefined;
  #capabilities: JsonObject = {};

  constructor(
    private readonly server: Port,
    private readonly client: Port,
    private readonly profile: ClientProfile,
  ) {}

  /** The answer to `initialize`, made from the server's answer to `server/discover`. */
  async open(fallbackName: string): Promise<JsonObject> {
    const found = viaJson(await send(this.server, 'server/discover', this.#enveloped({}))) as JsonObject;
    const serverInfo = valueAt(found._meta, META.serverInfo) ?? { name: fallbackName, version: '0.0.0' };
    const { extensions: _extensions, ...capabilities } = isObject(found.capabilities) ? found.capabilities : {};
    this.#capabilities = capabilities;
    await this.#listen();
    return { protocolVersion: this.profile.version, capabilities, serverInfo, instructions: found.instructions };
  }

  request(method: string, params: unknown, exchange: Exchange): void {
    const fields = isObject(params) ? params : {};
    switch (method) {
      case 'ping':
        return exchange.resolve({});
      case 'logging/setLevel':
        this.profile.logLevel = fields.level as LoggingLevel;
        return exchange.resolve({});
      case 'resources/subscribe':
      case 'resources/unsubscribe':
        this.#subscriptions[method === 'resources/subscribe' ? 'add' : 'delete'](String(fields.uri));
        return exchange.follow(this.#listen().then(() => ({})));
      default:
        return exchange.follow(this.#call(method, fields, exchange));
    }
  }

  notify(): void {
    // The 2026 revision has no notifications from the client.
  }

  pressure(): undefined {
    return undefined;
  }

  close(): void {
    this.#listening?.cancel();
  }

  #enveloped(params: JsonObject): JsonObject {
    const { info, capabilities, logLevel } = this.profile;
    const envelope = {
      [META.version]: MODERN_VERSION,
      [META.clientInfo]: info,
      [META.capabilities]: capabilities,
      [META.logLevel]: logLevel,
    };
    return { ...params, _meta: { ...(isObject(params._meta) && params._meta), ...envelope } };
  }

  /** Makes a call, putting each round's questions to the client as requests. */
  async #call(method: string, params: JsonObject, exchange: Exchange): Promise<JsonObject> {
    const controller = new AbortController();
    const { signal } = controller;
    const back = exchange.back ?? this.client;
    exchange.whenCancelled(() => controller.abort(cancelled()));
    const server = through(this.server, {
      request: (name, sent, inner) => this.server.request(name, sent, Object.assign(inner, { back })),
    });
    const ask = async ([key, { method: asked, params: details }]: [string, Question]) => {
      const withId = details?.mode === 'url' ? { elicitationId: randomUUID(), ...details } : details;
      return [key, await send(back, asked, withId, signal)] as const;
    };

    let retry: JsonObject = {};
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const reply = viaJson(await send(server, method, this.#enveloped({ ...params, ...retry }), signal)) as JsonObject;
      const { resultType, ttlMs: _ttlMs, cacheScope: _cacheScope, ...result } = reply;
      if (resultType !== 'input_required') return toLegacy(method, result, this.profile.version);
      const answers = await Promise.all(
        Object.entries((result.inputRequests ?? {}) as Record<string, Question>).map(ask),
      );
      retry = { inputResponses: Object.fromEntries(answers), requestState: result.requestState };
    }
    throw new RpcError(ErrorCode.internalError, `${method} still asked for input after ${MAX_ROUNDS} rounds`);
  }

  /** Listens for all that the session should hear. The old request ends only once the new one is in place. */
  async #listen(): Promise<void> {
    const lists = Object.entries(LIST_FILTERS).filter(([list]) => valueAt(this.#capabilities, list, 'listChanged'));
    if (lists.length === 0 && this.#subscriptions.size === 0 && !this.#listening) return;
    const notifications = {
      ...Object.fromEntries(lists.map(([, field]) => [field, true])),
      resourceSubscriptions: [...this.#subscriptions],
    };
    const inPlace = deferred();
    const previous = this.#listening;
    const listening = (this.#listening = new Exchange(() => inPlace.resolve()));
    listening.back = through(this.client, {
      notify: (method, params) => {
        const { _meta, ...details } = isObject(params) ? params : {};
        if (method !== 'notifications/subscriptions/acknowledged') return this.client.notify(method, details);
        previous?.cancel();
        inPlace.resolve();
      },
    });
    this.server.request('subscriptions/listen', this.#enveloped({ notifications }), listening);
    await inPlace.promise;
  }
}
