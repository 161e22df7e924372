import { randomUUID } from 'node:crypto';
import type { Auth, Session } from '../../api/built-ins.js';
import type { ClientSession, SessionOptions } from '../../api/client-session.js';
import type { AcpContext, AcpPeer, TurnWork } from '../../api/context.js';
import type { ItemInfo } from '../../api/item-info.js';
import type { Log } from '../../api/log.js';
import type { AcpProtocol, SessionUpdate, Side, StopReason } from '../../api/methods.js';
import { messageOf, Unsendable } from '../../common/errors.js';
import { createLog, logTo } from '../../common/log.js';
import type { Attempt } from '../../router/attempt.js';
import { ATTEMPT } from '../../router/call.js';
import { send } from '../../rpc/port.js';
import { mayGoUnawaited } from '../../util/awaitable.js';
import { valueAt } from '../../util/json.js';
import { CLEAN_UPS, STOP_REASONS } from '../messages.js';
import type { WrappedTurn } from '../turns/wrapped-turn.js';
import { faultOfOutgoing } from '../vocabulary.js';
import type { ModuleEndpoint } from './endpoint.js';
import type { AcpSession } from './session.js';

/** What a context is made from: an ACP message, or an MCP call that an agent made. */
export interface ContextSource {
  readonly endpoint: ModuleEndpoint;
  readonly method: string;
  readonly session: AcpSession | undefined;
  /** The session that its message named, which may be a child of `session`. */
  readonly sessionId?: string;
  /** The message that `say` adds to. */
  messageId?: string;
  /** The first half of a character that the last `say` ended in. */
  halfSaid?: string;
  /** Whether its updates are dropped. Once a cancelled turn has ended, they would seem to be part of the next. */
  readonly isSilenced?: boolean;
  /** Whether it is running a v2 turn, whose state it must report. */
  readonly isInTurn?: boolean;
  /** Whether it is a prompt whose turn is known to be over. */
  readonly hasTurnEnded?: boolean;
  /** Whether it holds its queue even while it asks, so that its replies must skip that queue. */
  readonly keepsPlace?: boolean;
  /** Lets the messages queued behind it go on, so that a reply that it awaits is not stuck among them. */
  leaveQueue?(): void;
  accept?(work: TurnWork, attempt: Attempt): { messageId: string };
  /** The innermost wrapped turn that an attempt runs within. */
  turnAround?(attempt: Attempt): WrappedTurn | undefined;
}

const ALLOW = 'allow';
const OPTIONS = [
  { optionId: ALLOW, name: 'Allow', kind: 'allow_once' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];

/** An ACP message, as one class's method sees it. */
export class AcpHandlerContext implements AcpContext {
  readonly #source: ContextSource;
  readonly #attempt: Attempt;
  readonly #owner: string;
  readonly #item: ItemInfo | undefined;

  constructor(source: ContextSource, attempt: Attempt, owner: string, item: ItemInfo | undefined) {
    this.#source = source;
    this.#attempt = attempt;
    this.#owner = owner;
    this.#item = item;
  }

  get [ATTEMPT](): Attempt {
    return this.#attempt;
  }

  get item(): ItemInfo | undefined {
    return this.#item;
  }

  get protocol(): AcpProtocol {
    return this.#source.endpoint.protocol;
  }

  get method(): string {
    return this.#source.method;
  }

  get signal(): AbortSignal {
    return this.#attempt.signal;
  }

  get session(): Session | undefined {
    return this.#source.session?.scope.session;
  }

  get auth(): Auth | undefined {
    return this.#source.endpoint.neighbours.auth;
  }

  get log(): Log {
    const { logger } = this.#source.endpoint.app.settings;
    return createLog((level, message, data) => logTo(logger, this.#owner, level, message, data));
  }

  get client(): AcpPeer {
    return this.#peer('client');
  }

  get agent(): AcpPeer {
    return this.#peer('agent');
  }

  say(text: string): Promise<void> {
    const messageId = this.protocol === 'acp2' ? (this.#source.messageId ??= randomUUID()) : undefined;
    return this.update({
      sessionUpdate: 'agent_message_chunk',
      content: { type: 'text', text: this.#wholeCharacters(text) },
      ...(messageId && { messageId }),
    });
  }

  async update(update: SessionUpdate): Promise<void> {
    const { endpoint, session, isSilenced } = this.#source;
    if (isSilenced || !this.#maySend('session/update', { sessionId: '', update })) return;
    if (session?.heldUpdates) return void session.heldUpdates.push(update);
    const { client } = endpoint.neighbours;
    const [sessionId, turn] = [this.#sessionId(), this.#turn];
    const shown = turn ? turn.fromHandler(update, this.#attempt) : update;
    if (shown) client.notify('session/update', { sessionId, update: shown });
    await client.pressure();
  }

  async confirm(message: string, options: { signal?: AbortSignal } = {}): Promise<boolean> {
    const { endpoint, session, method, isInTurn } = this.#source;
    const ownSignal = this.signal;
    const { questionMs } = endpoint.app.settings.limits;
    const question =
      this.protocol === 'acp'
        ? { toolCall: { toolCallId: randomUUID(), title: message, kind: 'other', status: 'pending' } }
        : { title: message };
    const params = { sessionId: this.#sessionId(), ...question, options: OPTIONS };
    // A prompt uses its own signal alone, since `turnSignal` may belong to an earlier, cancelled turn that is still
    // ending.
    const turnSignal =
      session && method !== 'session/prompt' ? AbortSignal.any([ownSignal, session.turnSignal]) : ownSignal;
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), questionMs).unref();
    const signal = AbortSignal.any([turnSignal, timeout.signal, options.signal ?? turnSignal]);
    const report = (state: 'requires_action' | 'running') =>
      isInTurn && !turnSignal.aborted && this.update({ sessionUpdate: 'state_update', state } as SessionUpdate);
    try {
      void report('requires_action');
      const outcome = valueAt(await this.#request('client', 'session/request_permission', params, signal), 'outcome');
      return valueAt(outcome, 'outcome') === 'selected' && valueAt(outcome, 'optionId') === ALLOW && !signal.aborted;
    } catch (error) {
      if (!signal.aborted) throw error;
      const cause = timeout.signal.aborted ? `nobody answered: limits.questionMs is ${questionMs}` : 'it was cancelled';
      this.log.warn(`Denied "${message}", since ${cause}`);
      return false;
    } finally {
      clearTimeout(timer);
      void report('running');
    }
  }

  accept(work: TurnWork): { messageId: string } {
    const source = this.#source;
    if (!source.accept || this.protocol !== 'acp2' || this.method !== 'session/prompt') {
      throw new Error(`ctx.accept answers session/prompt in ACP v2, not ${this.method} in ${this.protocol}`);
    }
    return source.accept(work, this.#attempt);
  }

  endTurn(stopReason: StopReason = 'end_turn'): void {
    const { session, method, hasTurnEnded } = this.#source;
    if (!STOP_REASONS.includes(stopReason))
      throw new TypeError(`ctx.endTurn takes one of ${STOP_REASONS.join(', ')}, and not ${JSON.stringify(stopReason)}`);
    if (!session) throw new Error(`${method} has no session whose turn ctx.endTurn could end`);
    if (!hasTurnEnded) session.endTurn(stopReason);
  }

  async newSession(options: SessionOptions = {}): Promise<ClientSession> {
    const { endpoint, session, method } = this.#source;
    if (endpoint.position !== 'proxy')
      throw new Error('ctx.newSession opens a session on the agent that a proxy wraps. Here, use connect(agent).');
    if (!session) throw new Error(`${method} has no session for ctx.newSession to open one under`);
    this.#turn?.begin();
    const opening = endpoint.subSessions.open(session, options, this.signal);
    this.#source.leaveQueue?.();
    return opening;
  }

  get #turn(): WrappedTurn | undefined {
    return this.#source.turnAround?.(this.#attempt);
  }

  /** Text that is streamed in slices may be cut inside an emoji, whose first half then waits for its second. */
  #wholeCharacters(text: unknown): string {
    if (typeof text !== 'string') return (typeof text === 'number' ? String(text) : text) as string;
    const joined = (this.#source.halfSaid ?? '') + text;
    const isCut = /[\ud800-\udbff]/.test(joined.slice(-1));
    this.#source.halfSaid = isCut ? joined.slice(-1) : undefined;
    return isCut ? joined.slice(0, -1) : joined;
  }

  #check(method: string, params: unknown): void {
    const fault = faultOfOutgoing(this.protocol, method, 'params', params ?? {});
    if (fault !== undefined) throw new Unsendable(`${method} from ${this.#owner} cannot be sent: ${fault}`);
  }

  /** A notification is often not awaited, so a rejection would end the process. */
  #maySend(method: string, params: unknown): boolean {
    try {
      this.#check(method, params);
      return true;
    } catch (error) {
      this.log.error(messageOf(error));
      return false;
    }
  }

  #sessionId(): string {
    const { session, sessionId, method } = this.#source;
    const id = session?.heldUpdates ? undefined : (sessionId ?? session?.id);
    if (id !== undefined) return id;
    throw new Error(
      session
        ? 'The client does not know this session until its set-up is answered'
        : `${method} has no session to speak in`,
    );
  }

  #request(to: Side, method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
    try {
      this.#check(method, params);
    } catch (error) {
      return Promise.reject(error as Error);
    }
    if (to === 'client') this.#turn?.begin();
    const reply = send(this.#source.endpoint.direct(to, this.#source.keepsPlace), method, params, signal);
    this.#source.leaveQueue?.();
    return reply;
  }

  #peer(to: Side): AcpPeer {
    return {
      request: (method, params, options) => {
        const signal = options?.signal ?? (CLEAN_UPS.has(method) ? undefined : this.signal);
        return mayGoUnawaited(this.#request(to, method, params, signal) as Promise<never>);
      },
      notify: async (method, params) => {
        if (!this.#maySend(method, params)) return;
        const port = this.#source.endpoint.neighbours[to];
        port.notify(method, params);
        await port.pressure();
      },
    };
  }
}
