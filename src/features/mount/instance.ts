import { type ClientCapabilities, type ProgressNotificationParams, ProtocolError } from '@modelcontextprotocol/client';
import { ErrorCode, RpcError, ToolError } from '../../api/errors.js';
import { callerKey } from '../../auth/caller-key.js';
import { messageOf } from '../../common/errors.js';
import type { Settings } from '../../common/settings.js';
import type { McpCall } from '../../mcp/call.js';
import type { Question } from '../../mcp/eras/era.js';
import type { HeldRequest } from '../../mcp/questions/held-request.js';
import { CHANGES } from '../../mcp/subscriptions/notification-bus.js';
import type { JsonObject } from '../../util/json.js';
import { Outage, type Source } from './channel.js';
import { traced } from './client-span.js';
import type { Connection, ServerRequest } from './connection.js';
import { checkedResult, withoutMeta } from './results.js';
import { Upstream, type UpstreamListener } from './upstream.js';
import { UpstreamSubscriptions } from './upstream-subscriptions.js';

/** A caller's request for a mounted server. */
export interface UpstreamRequest extends Omit<ServerRequest, 'caller'> {
  method: 'tools/call' | 'prompts/get' | 'resources/read' | 'completion/complete';
}

/** What an instance needs of its mount. */
export interface InstanceOwner {
  readonly source: Source;
  readonly settings: Settings;
  /** What the server is told of a caller's capabilities. */
  passedOn(capabilities: ClientCapabilities): ClientCapabilities;
  warn(message: string): void;
}

/** Keeps only the capabilities for answering questions. */
export function askable({ elicitation, sampling, roots }: ClientCapabilities): ClientCapabilities {
  return { ...(elicitation && { elicitation }), ...(sampling && { sampling }), ...(roots && { roots: {} }) };
}

/** The `_meta` that the server gets: the caller's own keys, and a progress token that no other caller has. */
function metaFor({ id, call }: HeldRequest): JsonObject {
  const meta = Object.entries(call.meta).filter(([key]) => !key.startsWith('io.modelcontextprotocol/'));
  return { ...Object.fromEntries(meta), ...(call.meta.progressToken != null && { progressToken: id }) };
}

/** One running copy of a mounted server. It sends requests there, and routes what comes back to the right caller. */
export class ServerInstance implements UpstreamListener {
  readonly upstream: Upstream;
  readonly subscriptions: UpstreamSubscriptions;
  readonly #open = new Map<unknown, HeldRequest>();
  #firstCaller: string | undefined;
  #hasManyCallers = false;

  constructor(
    private readonly owner: InstanceOwner,
    capabilities: ClientCapabilities,
    private readonly onListChange?: () => void,
  ) {
    this.upstream = new Upstream(owner.source, capabilities, this, owner.settings);
    this.subscriptions = new UpstreamSubscriptions(this.upstream);
  }

  async send(request: UpstreamRequest, held: HeldRequest): Promise<JsonObject> {
    const caller = callerKey(held.call.auth);
    this.#hasManyCallers ||= caller !== (this.#firstCaller ??= caller);
    this.#open.set(held.id, held);
    try {
      return await this.upstream.use((connection) => this.#request(connection, request, held));
    } catch (error) {
      throw held.abortReason ?? this.failure(error, held.call);
    } finally {
      this.#open.delete(held.id);
    }
  }

  /** What a caller is told of a request that failed. The server's own errors pass, where the caller's era has them. */
  failure(error: unknown, { client }: McpCall): Error {
    const { name, hasStopped } = this.upstream;
    if (hasStopped) return new ToolError(`The mounted server "${name}" has stopped`);
    if (error instanceof Outage) return new ToolError(`The mounted server "${name}" ${error.message}`);
    if (!(error instanceof ProtocolError))
      return new Error(`The mounted server "${name}" failed: ${messageOf(error)}`, { cause: error });
    const { code, message, data } = error;
    return client.era.hasErrorCode(code) ? new RpcError(code, message, data) : new ToolError(message);
  }

  async ask(question: Question, withdrawn: AbortSignal): Promise<unknown> {
    if (!/^(elicitation\/create|sampling\/createMessage|roots\/list)$/.test(question.method))
      throw new RpcError(ErrorCode.methodNotFound, `Method not found: ${question.method}`);
    const held = this.#addressee();
    if (held) return held.ask(withoutMeta(question), withdrawn);
    throw new Error('Nobody can be asked: no call is open, or it cannot be told which caller is meant');
  }

  hear(method: string, params: JsonObject): void {
    if (method === 'notifications/progress') {
      const { progressToken, progress, total, message } = params as ProgressNotificationParams;
      void this.#open.get(progressToken)?.call.progress(progress, total, message);
    } else if (method === 'notifications/message') {
      const { level, logger = this.upstream.name, data } = params;
      const call = this.#addressee()?.call;
      if (call) call.log(level, logger, data);
      else this.owner.settings.logger.debug({ level, data }, `The mounted server "${this.upstream.name}" logged`);
    } else if (method === CHANGES.resource) this.subscriptions.tell(params.uri);
    else if (method.endsWith('/list_changed')) this.onListChange?.();
  }

  reconnected(): void {
    this.onListChange?.();
    this.subscriptions.renew();
  }

  reopened(): void {
    this.onListChange?.();
  }

  warn(message: string): void {
    this.owner.warn(message);
  }

  /**
   * The open request that a question or a log message is for. Those do not name their request, so one is chosen only if
   * all open requests come from one client, and no other caller has ever used this instance.
   */
  #addressee(): HeldRequest | undefined {
    const open = [...this.#open.values()];
    const clients = new Set(open.map(({ call }) => call.session ?? call.connection));
    if (clients.size !== 1 || this.#hasManyCallers) return undefined;
    // Prefer a request whose client is still waiting, since one that is held between rounds may never be resumed.
    return open.findLast(({ call }) => !call.exchange?.settled) ?? open.at(-1);
  }

  #request(connection: Connection, request: UpstreamRequest, held: HeldRequest): Promise<JsonObject> {
    const { method, mirrored } = request;
    const { client, server } = held.call;
    const caller = { capabilities: this.owner.passedOn(client.capabilities), logLevel: client.logLevel };
    const send = async (params: JsonObject) => {
      const result = await connection.request({ method, params, mirrored, caller }, held);
      return checkedResult(method, result, connection.isModern, this.owner.settings);
    };
    const params = { ...request.params, _meta: metaFor(held) };
    if (!server.telemetry) return send(params);
    return traced(server.telemetry, { method, params, connection, source: this.owner.source }, send);
  }
}
