import {
  type Client,
  type ClientCapabilities,
  type ProgressNotificationParams,
  ProtocolError,
  type Tool,
} from '@modelcontextprotocol/client';
import { ErrorCode, RpcError, ToolError } from '../../api/errors.js';
import { callerKey } from '../../auth/caller-key.js';
import { messageOf } from '../../common/errors.js';
import type { Settings } from '../../common/settings.js';
import type { McpCall } from '../../mcp/call.js';
import type { Question } from '../../mcp/eras/era.js';
import { MODERN_ERA } from '../../mcp/eras/modern.js';
import type { HeldRequest } from '../../mcp/questions/held-request.js';
import { CHANGES } from '../../mcp/subscriptions/notification-bus.js';
import type { JsonObject } from '../../util/json.js';
import type { Source } from './source.js';
import { Upstream, type UpstreamListener } from './upstream.js';
import { UpstreamSubscriptions } from './upstream-subscriptions.js';

/** A request for a mounted server. A tool's listing says which of its arguments go in headers too. */
export interface UpstreamRequest {
  method: 'tools/call' | 'prompts/get' | 'resources/read' | 'completion/complete';
  params: JsonObject;
  tool?: Tool;
}

/**
 * The longest delay that a timer takes. The caller decides how long a call may run, so the client must not time out.
 */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** Keeps only the capabilities for answering questions, since a mounted server can use no others of a caller's. */
export function askable({ elicitation, sampling, roots }: ClientCapabilities): ClientCapabilities {
  return { ...(elicitation && { elicitation }), ...(sampling && { sampling }), ...(roots && { roots: {} }) };
}

/** Drops a question's `_meta`, which applies only to the connection with the mounted server. */
function withoutMeta({ method, params: { _meta, ...params } = {} }: Question): Question {
  return { method, params };
}

const isCallersOwn = ([key]: [string, unknown]) => !key.startsWith('io.modelcontextprotocol/');

/** One running copy of a mounted server. It sends requests there, and routes what comes back to the right caller. */
export class ServerInstance implements UpstreamListener {
  readonly upstream: Upstream;
  readonly subscriptions: UpstreamSubscriptions;
  readonly #open = new Map<unknown, HeldRequest>();
  #firstCaller: string | undefined;
  #hasManyCallers = false;

  constructor(
    source: Source,
    capabilities: ClientCapabilities,
    private readonly settings: Settings,
    private readonly onListChange?: () => void,
  ) {
    this.upstream = new Upstream(source, capabilities, this, settings);
    this.subscriptions = new UpstreamSubscriptions(this.upstream);
  }

  async send(request: UpstreamRequest, held: HeldRequest): Promise<JsonObject> {
    const caller = callerKey(held.call.auth);
    this.#hasManyCallers ||= caller !== (this.#firstCaller ??= caller);
    this.#open.set(held.id, held);
    try {
      const reply = await this.upstream.use((client) => this.#request(client, request, held));
      const questions = Object.entries((reply.inputRequests ?? {}) as Record<string, Question>);
      if (reply.resultType !== 'input_required') return reply;
      return {
        ...reply,
        inputRequests: Object.fromEntries(questions.map(([key, asked]) => [key, withoutMeta(asked)])),
      };
    } catch (error) {
      throw held.signal.aborted ? held.signal.reason : this.failure(error, held.call);
    } finally {
      this.#open.delete(held.id);
    }
  }

  /** What a caller is told of a request that failed. The server's own errors pass, where the caller's era has them. */
  failure(error: unknown, { client }: McpCall): Error {
    const { name, hasStopped } = this.upstream;
    if (hasStopped) return new ToolError(`The mounted server "${name}" has stopped`);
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
      else this.settings.logger.debug({ level, data }, `The mounted server "${this.upstream.name}" logged`);
    } else if (method === CHANGES.resource) this.subscriptions.tell(params.uri);
    else if (method.endsWith('/list_changed')) this.onListChange?.();
  }

  reconnected(): void {
    this.onListChange?.();
    this.subscriptions.renew();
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

  #request(
    client: Client,
    { method, params, tool }: UpstreamRequest,
    { id, call, signal }: HeldRequest,
  ): Promise<JsonObject> {
    const { capabilities, logLevel } = call.client;
    const _meta = {
      ...Object.fromEntries(Object.entries(call.meta).filter(isCallersOwn)),
      ...(call.meta.progressToken != null && { progressToken: id }),
      ...(client.getProtocolEra() === 'modern' &&
        MODERN_ERA.envelope({ info: undefined, capabilities: askable(capabilities), logLevel })),
    };
    const options = { signal, timeout: NO_TIMEOUT_MS, allowInputRequired: true };
    if (!tool) return client.request({ method, params: { ...params, _meta } }, options);
    // The output is left for the caller to check.
    const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema };
    return client.callTool({ ...params, name: tool.name, _meta }, { ...options, toolDefinition });
  }
}
