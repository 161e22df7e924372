// The calls that the app makes to itself.
import type { AcpContext, Context } from '../api/context.js';
import type { LogLevel } from '../api/log.js';
import { logTo } from '../common/log.js';
import type { Attempt } from '../router/attempt.js';
import { type Call, finishCall } from '../router/call.js';
import { deadEnd, Exchange } from '../rpc/port.js';
import { isObject, type JsonObject } from '../util/json.js';
import { type McpAttempt, McpCall } from './call.js';
import { McpConnection } from './connection.js';
import { modernProfile } from './eras/modern.js';
import { META, MODERN_VERSION } from './eras/versions.js';
import type { Round } from './questions/round.js';
import type { McpServer } from './server.js';

/** Deeper than this, tools or handlers are calling each other without end. */
const MAX_NESTING = 32;

/** All that one ACP message calls shares a round, so that a retry keeps its steps. */
const roundsOfAcpCalls = new WeakMap<Call, Round>();

/** A request that a method, a guard or a handler makes for its own caller. */
export class NestedCall extends McpCall {
  readonly #outer: McpCall;
  readonly #asker: Context;
  readonly #depth: number;

  constructor(within: McpAttempt, asker: Context, method: string, params: JsonObject) {
    const { connection, client, outerScope, origin, exchange, meta } = within.call.carrier;
    // A notification's handler may list or call too, and has no exchange.
    const request = exchange ?? new Exchange(() => undefined);
    super(connection, method, { ...params, _meta: meta }, client, outerScope, origin, request, within);
    this.round = within.call.round;
    this.#outer = within.call;
    this.#asker = asker;
    this.#depth = within.call instanceof NestedCall ? within.call.#depth + 1 : 1;
    if (this.#depth > MAX_NESTING)
      throw new Error(
        `${method} is nested ${MAX_NESTING} deep. Look at ctx.parent, so that a call does not make itself.`,
      );
  }

  override get carrier(): McpCall {
    return this.#outer.carrier;
  }

  override get parent(): Context {
    return this.#asker;
  }

  /** Runs it through its handlers and its built-in method. Its content is fitted to the caller's revision. */
  async result({ copy = true } = {}): Promise<JsonObject> {
    const { method, params, client, server } = this;
    const chain = server.chains.nested.find('request', method);
    this.sharesEntries = !copy && !chain;
    const result = this.resultOf(await this.run(chain?.run ?? finishCall, params), chain);
    return client.era.fitContent(method, result, client.version);
  }
}

/** A call that no MCP client is behind: a timed job, or the work of an ACP handler. Nothing can be asked of MCP in it. */
export class ClientlessCall extends McpCall {
  constructor(server: McpServer, method: string, acp?: { attempt: Attempt; ctx: AcpContext }) {
    const scope = acp?.attempt.call.outerScope ?? server.scope();
    const host = acp && { id: acp.ctx.session?.id ?? '', scope, context: () => acp.ctx, turnSpan: () => undefined };
    const connection = new McpConnection(server, deadEnd(), undefined, host);
    const client = modernProfile({ [META.version]: MODERN_VERSION, [META.capabilities]: {} });
    super(connection, method, {}, client, scope, undefined, undefined, acp?.attempt);
    if (!acp) return;
    this.round = roundsOfAcpCalls.get(acp.attempt.call) ?? this.round;
    roundsOfAcpCalls.set(acp.attempt.call, this.round);
  }

  /** A job may have been set off by anyone. */
  override get needsToken(): boolean {
    return !this.connection.host;
  }

  override log(level: unknown, logger: unknown, data: unknown): void {
    const { message, data: details } = isObject(data) ? data : { message: data, data: undefined };
    logTo(this.server.settings.logger, String(logger), level as LogLevel, String(message), details);
  }
}
