import type { RpcError } from '../../api/errors.js';
import type { Logger } from '../../api/log.js';
import type { Params, ReceivedUpdate } from '../../api/methods.js';
import { Permission } from '../../api/permission.js';
import { InvalidInput, messageOf, methodNotFound } from '../../common/errors.js';
import type { Exchange, Port } from '../../rpc/port.js';
import type { Awaitable } from '../../util/awaitable.js';
import { toJson, valueAt } from '../../util/json.js';
import { sessionIdOf } from '../messages.js';
import { asToolCall, isToolCall, ToolCalls } from '../tool-calls.js';
import type { LeasedSession } from './session.js';

type PermissionParams = Params<'session/request_permission'>;

/** Decides the permission requests that no handler answers. */
export type Permissions = 'reject' | 'allow' | ((request: PermissionParams) => Awaitable<boolean>);

/** What a permission request is about: its title in either version, or else its tool call. */
export const subjectOf = (request: PermissionParams): unknown =>
  valueAt(request, 'title') ?? valueAt(request, 'toolCall', 'title') ?? request.toolCall;

function whyNotAllowed({ options }: PermissionParams): string {
  const offers = (wanted: string) => options.some(({ kind }) => kind === wanted);
  if (offers('allow_once')) return 'several options allow it, and only a person can choose among them';
  return offers('allow_always')
    ? 'the agent offers only to allow it always, and a lasting permission is never given for you'
    : 'the agent offers no option that allows it';
}

/** A client's default handler: it hands updates to their sessions, and answers permission requests by rule. */
export class Inbox implements Port {
  readonly sessions = new Map<string, LeasedSession>();
  /** Updates for sessions that we do not know yet, kept while a request that opens one is unanswered. */
  readonly #early = new Map<string, ReceivedUpdate[]>();
  readonly #toolCalls = new ToolCalls();
  #openSetUps = 0;

  constructor(
    private readonly permissions: Permissions,
    private readonly logger: Logger,
  ) {}

  request(method: string, params: unknown, exchange: Exchange): void {
    if (method !== 'session/request_permission') exchange.reject(methodNotFound(method));
    else if (!Array.isArray(valueAt(params, 'options'))) exchange.reject(new InvalidInput('options must be a list'));
    else exchange.follow(this.#decide(this.#toolCalls.fillIn(params as PermissionParams)));
  }

  notify(method: string, params: unknown): void {
    const id = sessionIdOf(params);
    const update = valueAt(params, 'update') as ReceivedUpdate;
    if (method !== 'session/update' || id === undefined || typeof valueAt(update, 'sessionUpdate') !== 'string') return;
    if (this.permissions !== 'reject' && isToolCall(update)) this.#toolCalls.note(id, update);
    const session = this.sessions.get(id);
    try {
      if (session) session.take(update);
      else if (this.#openSetUps > 0)
        this.#early
          .set(id, this.#early.get(id) ?? [])
          .get(id)
          ?.push(update);
    } catch (err) {
      this.logger.error({ err }, `A listener failed on an update: ${messageOf(err)}`);
    }
  }

  /** Reading never pauses, since code that is slow to take updates may be waiting for a reply behind them. */
  pressure(): undefined {
    return undefined;
  }

  beginSetUp(): void {
    this.#openSetUps++;
  }

  /** Gives a new session the updates that came before the reply that opened it. It is unset if opening failed. */
  endSetUp(session: LeasedSession | undefined): void {
    if (session) {
      this.sessions.set(session.id, session);
      for (const update of this.#early.get(session.id) ?? []) session.take(update);
      this.#early.delete(session.id);
    }
    if (--this.#openSetUps === 0) this.#early.clear();
  }

  end(reason: RpcError | undefined): void {
    for (const session of this.sessions.values()) session.end(reason);
  }

  async #decide(request: PermissionParams): Promise<unknown> {
    const { permissions } = this;
    // One function serves both versions, so it finds a v2 request's subject where v1 has it.
    const toolCall = asToolCall(request) as PermissionParams['toolCall'] | undefined;
    const asked = toolCall ? { ...request, toolCall } : request;
    const verdict: unknown = typeof permissions === 'function' ? await permissions(asked) : permissions === 'allow';
    if (verdict !== true) return Permission.reject(request);
    const answer = Permission.allow(request);
    if (answer.outcome.outcome === 'cancelled')
      this.logger.warn({}, `Could not allow ${toJson(subjectOf(request))}: ${whyNotAllowed(request)}`);
    return answer;
  }
}
