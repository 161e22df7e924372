import { Session } from '../../api/built-ins.js';
import type { RpcError } from '../../api/errors.js';
import type { StopReason } from '../../api/methods.js';
import { cancelled } from '../../common/errors.js';
import type { Scope } from '../../container/scope.js';
import type { Span } from '../../rpc/telemetry.js';
import { type Awaitable, type Deferred, deferred, within } from '../../util/awaitable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { FLUSH_MS } from '../agent/turn-runner.js';
import type { Inbox } from '../client/inbox.js';
import { TEAR_DOWNS } from '../messages.js';
import { ToolCalls } from '../tool-calls.js';
import { Conversation } from '../turns/conversation.js';
import { Menu } from '../turns/menu.js';
import type { SessionHooks } from '../turns/session-hooks.js';
import { TextRewriting } from '../turns/text-rewriting.js';
import type { AcpCall } from './call.js';
import { DialogCall } from './dialog-call.js';
import type { ModuleEndpoint } from './endpoint.js';
import { PromptCall } from './prompt-call.js';

/** Something that lives within a session, such as its tool calls, a sub-session or a wrapped turn. */
export interface Dependant {
  /** Takes the end of a turn: the session's own, or that of the child with this id. */
  cancel?(id: string | undefined): void;
  /** Takes the session's end. Its services wait a little for this. */
  close(): Awaitable<unknown>;
}

/** A stop reason that takes the place of the agent's. */
interface Ending {
  readonly stopReason: StopReason;
  /** The prompt whose turn it is, unless that has had its reply. */
  readonly prompt: PromptCall | undefined;
  /** Whether `ctx.endTurn` gave it, and not the client's Stop. */
  readonly isOwn: boolean;
}

/** What users' services are told of a session, given the params of its set-up. */
export function sessionFrom(id: string | undefined, params: unknown): Session {
  const [cwd, directories] = [valueAt(params, 'cwd'), valueAt(params, 'additionalDirectories')];
  return new Session({
    id,
    cwd: typeof cwd === 'string' ? cwd : undefined,
    additionalDirectories: Array.isArray(directories) ? directories.filter((path) => typeof path === 'string') : [],
  });
}

/** One ACP session, as one module knows it. Its child sessions, which the agent opens, share it. */
export class AcpSession {
  /** Every id that it goes by: its own, and then its children's. */
  readonly ids = new Set<string>();
  /** Its open requests, and the prompts whose turns are still running after the reply. */
  readonly calls = new Set<AcpCall>();
  readonly dependants = new Set<Dependant>();
  /** Those that were opened under it, until they have wound up. */
  readonly subSessions = new Set<AcpSession>();
  readonly toolCalls = new ToolCalls();
  readonly menu: Menu;
  /** Unset in a module without `@OnText`. */
  readonly text: TextRewriting | undefined;
  hooks: SessionHooks | undefined;
  /** The params of its latest set-up, as they came. */
  setUpParams: JsonObject = {};
  /** Updates that wait until the set-up's reply has told the client the session's id. Unset after that. */
  heldUpdates: unknown[] | undefined;
  /** What must end before its services stop: v2 turns, which run one after another, and cancelled prompts. */
  turns: Promise<unknown> = Promise.resolve();
  /** The ids of accepted v2 prompts, by idempotency key. */
  accepted: Map<string, string> | undefined;
  /** An earlier session with the same id. It ends if this one's set-up succeeds, and gets the id back if not. */
  replaces: AcpSession | undefined;
  /** The span of its latest prompt. */
  turnSpan: Span | undefined;
  /** How its turn ends, whatever the agent says, until the client is told. */
  ending: Ending | undefined;
  /** Whether its latest turn was stopped. */
  isStopped = false;
  /** Whether the last v2 state that went to the client says that a turn is under way. */
  isShownBusy = false;
  isOpen = false;
  /** Set when it ends. Resolves when nothing needs its services any more. */
  woundUp: Promise<unknown> | undefined;
  #turnController: AbortController | undefined;
  /** Whether the agent has reported a v2 turn as under way. Its prompt is answered, so `calls` may not show it. */
  #isAgentBusy = false;
  readonly #conversations = new Map<string, Conversation>();
  readonly #awaited = new Map<AcpCall, Deferred<void>>();

  /** A sub-session has a `parent`, and an `inbox` that stands for the editor. */
  constructor(
    private readonly endpoint: ModuleEndpoint,
    readonly scope: Scope,
    readonly parent?: AcpSession,
    readonly inbox?: Inbox,
  ) {
    this.menu = new Menu(endpoint, this);
    this.text = endpoint.app.router.turns.rewriters.size > 0 ? new TextRewriting(endpoint, this) : undefined;
  }

  get id(): string | undefined {
    return this.parent ? this.ids.values().next().value : this.scope.session.id;
  }

  get prompts(): PromptCall[] {
    return [...this.calls].filter((call) => call instanceof PromptCall);
  }

  /** Aborts when the current turn is cancelled, and stays so until that turn has ended. */
  get turnSignal(): AbortSignal {
    return (this.#turnController ??= new AbortController()).signal;
  }

  get isTurnCancelled(): boolean {
    return this.#turnController?.signal.aborted ?? false;
  }

  /** Whether the editor knows nothing of a cancellation of its turn. */
  get isStoppedUnseen(): boolean {
    return this.parent !== undefined || this.ending?.isOwn === true;
  }

  /** Whether a v2 turn is under way, on either side of the module. */
  get isBusy(): boolean {
    return this.#isAgentBusy || this.isShownBusy;
  }

  /** Whether a request that would end it is on its way. */
  get isClosing(): boolean {
    return [...this.calls].some(({ method, sessionId }) => TEAR_DOWNS.has(method) && sessionId === this.id);
  }

  get hasEnded(): boolean {
    return this.woundUp !== undefined;
  }

  conversationOf(id: string): Conversation {
    const conversation = this.#conversations.get(id) ?? new Conversation();
    this.#conversations.set(id, conversation);
    return conversation;
  }

  setAgentBusy(isBusy: boolean): void {
    if (isBusy && !this.isTurnCancelled) this.isStopped = false;
    this.#isAgentBusy = isBusy;
    this.forget();
  }

  /** Call just before a prompt gets under way. Text that was said between turns has had no end until now. */
  beginTurn(id: string | undefined): Awaitable<void> {
    this.isStopped = false;
    if (this.#hasOpenTurn) return;
    this.ending = undefined;
    if (id !== undefined && this.text?.hasMessage(id)) return this.text.endMessage(id);
  }

  /** Takes the client's Stop: for its turn, children and all; or, given a child's id, for that child's alone. */
  cancelTurn(id = this.id): void {
    // The agent may have finished, but Stop can still cut short the rewriting of its answer.
    if (id === this.id) this.ending = this.text && this.#hasOpenTurn ? this.#endingAs('cancelled', false) : undefined;
    this.#cancel(id);
  }

  /** Ends the turn that is under way, from within the module. The prompts that wait for it go on. */
  endTurn(stopReason: StopReason): void {
    if (this.isStopped || !this.#hasOpenTurn) return;
    [this.ending, this.isStopped] = [this.#endingAs(stopReason, true), true];
    const calls = [...this.calls].filter((call) => !(call instanceof PromptCall) || call.isUnderWay);
    this.endpoint.neighbours.agent.notify('session/cancel', { sessionId: this.id });
    this.#cancel(this.id, calls);
  }

  /** Resolves when one of its calls has ended. */
  whenOver(call: AcpCall): Promise<void> {
    const over = this.#awaited.get(call) ?? deferred();
    this.#awaited.set(call, over);
    return over.promise;
  }

  /**
   * Removes a call that has ended, and resets `turnSignal` once a cancelled turn is over. A prompt that arrived after
   * the cancellation does not delay that.
   */
  forget(call?: AcpCall): void {
    if (call) {
      this.calls.delete(call);
      this.#awaited.get(call)?.resolve();
      this.#awaited.delete(call);
    }
    if (this.isTurnCancelled && !this.#isAgentBusy && !this.prompts.some(({ abortReason }) => abortReason))
      this.#turnController = undefined;
  }

  /** Aborts its open calls, except `closing`, and closes its dependants. */
  end(reason: RpcError, closing: AcpCall | undefined): void {
    const woundUp = deferred<unknown>();
    this.woundUp = woundUp.promise;
    for (const call of this.calls) if (call !== closing) call.abort(reason);
    this.cancelTurn();
    this.inbox?.end(undefined);
    const closed = [...this.dependants].map(async (dependant) => await dependant.close());
    // A wrapped turn that was stopped gets its own time to flush, within this.
    woundUp.resolve(
      Promise.all([this.turns, within(2 * FLUSH_MS, Promise.allSettled([...closed, this.text?.endAll()]))]),
    );
  }

  get #hasOpenTurn(): boolean {
    return this.isBusy || this.prompts.some(({ isUnderWay }) => isUnderWay);
  }

  #endingAs(stopReason: StopReason, isOwn: boolean): Ending {
    const prompt = this.prompts.find(({ isUnderWay, sessionId }) => isUnderWay && sessionId === this.id);
    return { stopReason, prompt, isOwn };
  }

  #cancel(id: string | undefined, calls = [...this.calls]): void {
    const [isWhole, isUnseen] = [id === this.id, this.isStoppedUnseen];
    if (isWhole) {
      this.isStopped ||= this.#hasOpenTurn;
      (this.#turnController ??= new AbortController()).abort(cancelled());
    }
    for (const call of calls.filter(({ sessionId }) => isWhole || sessionId === id)) {
      if (call instanceof DialogCall && isUnseen) call.withdraw();
      else if (call instanceof DialogCall || call instanceof PromptCall) call.cancelTurn();
    }
    for (const dependant of [...this.dependants]) dependant.cancel?.(id);
    this.forget();
  }
}
