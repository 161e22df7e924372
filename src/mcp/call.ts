import type { Auth, Session } from '../api/built-ins.js';
import type { Context } from '../api/context.js';
import { ToolError } from '../api/errors.js';
import type { ItemInfo } from '../api/item-info.js';
import { callerKey, senderOf } from '../auth/caller-key.js';
import { InvalidInput, messageOf, methodNotFound } from '../common/errors.js';
import type { Asker, Recipe } from '../container/recipe.js';
import type { Scope, Started } from '../container/scope.js';
import type { Attempt, Step } from '../router/attempt.js';
import { Call, finishCall } from '../router/call.js';
import type { Chain } from '../router/chains.js';
import { deadEnd, type Exchange, type Origin, type Port, send } from '../rpc/port.js';
import { andThen, type Awaitable, recovering } from '../util/awaitable.js';
import { isObject, type JsonObject } from '../util/json.js';
import type { McpConnection } from './connection.js';
import { McpContext } from './context.js';
import type { ClientProfile, Question } from './eras/era.js';
import { LOG_LEVELS } from './eras/versions.js';
import type { WrittenResult } from './methods/data-results.js';
import { logData } from './outgoing/log-data.js';
import { fitResult } from './outgoing/messages.js';
import { endRound } from './questions/question-open.js';
import { type AskNow, Round } from './questions/round.js';
import { digest } from './questions/seal.js';
import type { McpServer } from './server.js';
import { ASKING_METHODS } from './vocabulary.js';

/** An attempt at an MCP call. */
export type McpAttempt = Attempt<McpCall>;

/** An attempt that the router hands to an item, which only an MCP call ever reaches. */
export function asMcpAttempt(attempt: Attempt): McpAttempt {
  return attempt as unknown as McpAttempt;
}

/** One MCP request or notification. */
export class McpCall extends Call {
  readonly server: McpServer;
  readonly meta: JsonObject;
  /** Set by a list whose answer would be the same for every caller. */
  isSameForAll = false;
  /** Set by a tool whose data is long, and has been serialised for its text. */
  written: WrittenResult | undefined;
  /** Set on a list whose entries nobody will edit, so that they need no copy. */
  sharesEntries = false;
  #round: Round | undefined;
  #otherReply: (() => Promise<JsonObject>) | undefined;
  #progress = -Infinity;

  constructor(
    readonly connection: McpConnection,
    method: string,
    /** As they came, before any handler replaced them. */
    readonly params: JsonObject,
    readonly client: ClientProfile,
    scope: Scope,
    readonly origin: Origin | undefined,
    /** A notification has none. */
    readonly exchange?: Exchange,
    within?: Attempt,
  ) {
    super(method, scope, origin?.auth, within);
    this.server = connection.server;
    this.meta = isObject(params._meta) ? params._meta : {};
  }

  /** The client's own request, which says who is calling and carries what they are told. For most calls it is this one. */
  // eslint-disable-next-line @typescript-eslint/prefer-return-this-type -- subclasses give another call
  get carrier(): McpCall {
    return this;
  }

  /** The context that made this call, if no client did. */
  get parent(): Context | undefined {
    return undefined;
  }

  get auth(): Auth | undefined {
    return this.carrier.origin?.auth;
  }

  /** Whether scopes need a token here. They do not for whoever started the process, who has every right. */
  get needsToken(): boolean {
    return this.origin?.network !== undefined;
  }

  get session(): Session | undefined {
    return this.outerScope.lifetime === 'session' ? this.outerScope.session : undefined;
  }

  get round(): Round {
    if (this.#round) return this.#round;
    const askNow: AskNow = (question, signal) => this.#askNow(question, signal);
    return (this.round = this.client.era.asksInRounds
      ? new Round(undefined, this.#responses())
      : new Round(undefined, {}, askNow));
  }

  protected set round(round: Round) {
    this.#round = round;
    this.watcher = round.keys.inputs;
  }

  context(attempt: McpAttempt, owner: Asker, item: ItemInfo | undefined): Context {
    return new McpContext(attempt, owner, item);
  }

  admitsSessionHandlers(): boolean {
    return true;
  }

  override checkMayGoOn(attempt: Attempt): void {
    super.checkMayGoOn(attempt);
    if (this.round.isOver) endRound();
  }

  /** A method may catch its open question and return. Nobody must cache or commit that as its result. */
  override outcomeOf<T>(attempt: Attempt, work: Awaitable<T>): Awaitable<T> {
    if (!this.client.era.asksInRounds) return work;
    return andThen(work, (value) => (this.#round?.waitsFor(attempt) ? endRound() : value));
  }

  override resolve(recipe: Recipe): Awaitable<Started> {
    if (recipe.lifetime === 'session' && !this.session) this.server.warnOfNoSession(recipe.name);
    return super.resolve(recipe);
  }

  finish(params: unknown, attempt: McpAttempt): Awaitable<unknown> {
    if (!this.exchange) return undefined;
    const builtIn = this.server.methods.get(this.method);
    if (!builtIn) throw methodNotFound(this.method);
    return builtIn(params as JsonObject, attempt);
  }

  /** Runs the request through its chain. An open question, or a reply given to `endWith`, wins over the chain's. */
  answer(chain: Step = finishCall): Awaitable<unknown> {
    if (!this.client.era.asksInRounds || !ASKING_METHODS.has(this.method)) return this.run(chain, this.params);
    const outcome = recovering(
      () => andThen(this.#restore(), () => this.run(chain, this.params)),
      (error) => {
        if (!this.#round?.open.size && !this.#otherReply) throw error;
      },
    );
    return andThen(outcome, (result) =>
      this.#round?.open.size ? this.#inputRequired(this.#round) : (this.#otherReply?.() ?? result),
    );
  }

  /** What its chain returned, as a result. The built-in methods check their own, but handlers may have changed it. */
  resultOf(returned: unknown, chain: Chain | undefined): JsonObject {
    if (!chain) return returned as JsonObject;
    const where = `${chain.handlers.map(({ target }) => target.where).join(' or ')}, handling ${this.method},`;
    if (!isObject(returned)) throw new Error(`The result of ${this.method} must be an object, and ${where} gave none`);
    const result = fitResult(this.method, returned, { where, settings: this.server.settings });
    if (this.#lacksOutput(result))
      throw new Error(`${where} left out structuredContent, which a tool with \`output\` needs unless isError is set`);
    return result;
  }

  #lacksOutput({ structuredContent, isError, resultType = 'complete' }: JsonObject): boolean {
    if (this.method !== 'tools/call' || structuredContent !== undefined || isError || resultType !== 'complete')
      return false;
    const { registry, chains } = this.server;
    // A handler of the list may have taken the schema off.
    return (
      registry.find('tool', this.params.name as string, this)?.output !== undefined && !chains.handles('tools/list')
    );
  }

  /** Ends this round here, as an open question does, with a reply that says how the call goes on. */
  endWith(reply: () => Promise<JsonObject>): never {
    this.#otherReply = () => this.round.settle().then(reply);
    return this.round.unwind();
  }

  /** Sends a notification that belongs to this call. Once it is over, only a session can still be told. */
  notify(method: string, params: unknown): Promise<void> | undefined {
    const port = this.#wayBack();
    port?.notify(method, params);
    return port?.pressure();
  }

  /** Sends a log message, if the client asked for that level. */
  log(level: unknown, logger: unknown, data: unknown): void {
    const { logLevel } = this.client;
    if (logLevel && LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(logLevel))
      void this.notify('notifications/message', {
        level,
        logger,
        data: logData(data, { where: String(logger), settings: this.server.settings }),
      });
  }

  progress(progress: number, total?: number, message?: string): Promise<void> | undefined {
    const { progressToken } = this.meta;
    // The specification has progress rise with each notification, and end with the request.
    const hasToken = typeof progressToken === 'string' || Number.isSafeInteger(progressToken);
    if (!hasToken || !(progress > this.#progress) || this.exchange?.settled) return undefined;
    this.#progress = progress;
    return this.notify('notifications/progress', { progressToken, progress, total, message });
  }

  async #askNow(question: Question, signal: AbortSignal): Promise<unknown> {
    const { method, params } = this.client.era.fitQuestion(question);
    const { limits, logger } = this.server.settings;
    // A client that has left says nothing, and its session may last far longer.
    const expiry = new AbortController();
    const timer = setTimeout(() => expiry.abort(), limits.questionMs).unref();
    try {
      return await send(this.exchange?.back ?? deadEnd(), method, params, AbortSignal.any([signal, expiry.signal]));
    } catch (cause) {
      if (signal.aborted) throw cause;
      const unanswered = `The client did not answer ${method}`;
      if (!expiry.signal.aborted) throw new ToolError(`${unanswered}: ${messageOf(cause)}`, { cause });
      const error = new ToolError(`${unanswered}: limits.questionMs is ${limits.questionMs}`);
      logger.warn({ name: this.params.name ?? this.params.uri }, error.message);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #wayBack(): Port | undefined {
    if (this.exchange && !this.exchange.settled) return this.exchange.back;
    return this.client.era.hasSessions && !this.abortReason ? this.connection.client : undefined;
  }

  #responses(): JsonObject | undefined {
    return isObject(this.params.inputResponses) ? this.params.inputResponses : undefined;
  }

  /** State is good for one caller, in one session, making one call. */
  #binding(): string {
    const { name, uri, arguments: args } = this.params;
    return digest([callerKey(this.auth), this.connection.host?.id, this.method, name ?? uri, args ?? {}]);
  }

  #restore(): Awaitable<void> {
    const { requestState, inputResponses } = this.params;
    if (inputResponses !== undefined && !isObject(inputResponses))
      throw new InvalidInput('inputResponses must be an object');
    return requestState == null ? undefined : this.#resume(requestState);
  }

  async #resume(sealed: unknown): Promise<void> {
    const { seal, spentStates, waitingCalls } = this.server;
    const responses = this.#responses() ?? {};
    const memory = await spentStates.start(await seal.open(sealed, this.#binding()), responses, senderOf(this.origin));
    this.round = new Round(memory, responses);
    this.services = waitingCalls.servicesFor(memory) ?? this.services;
    this.services.renewCaller(this.auth);
  }

  async #inputRequired(round: Round): Promise<JsonObject> {
    await round.settle();
    const inputRequests = Object.fromEntries(round.open);
    round.open.clear();
    return {
      resultType: 'input_required',
      inputRequests,
      requestState: await this.server.seal.close(round.memory, this.#binding()),
    };
  }
}
