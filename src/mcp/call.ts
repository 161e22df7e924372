import type { Session } from '../api/built-ins.js';
import type { Context } from '../api/context.js';
import { ToolError } from '../api/errors.js';
import { callerKey } from '../auth/caller-key.js';
import { InvalidInput, messageOf, methodNotFound } from '../common/errors.js';
import type { Recipe } from '../container/recipe.js';
import type { Scope } from '../container/scope.js';
import { takesTasks } from '../features/tasks/extension.js';
import { Call, type Step } from '../router/call.js';
import { type Exchange, type Origin, type Port, type RequestId, send } from '../rpc/port.js';
import { andThen, type Awaitable, recovering } from '../util/awaitable.js';
import { isObject, type JsonObject } from '../util/json.js';
import type { McpConnection } from './connection.js';
import { McpContext } from './context.js';
import { type ClientProfile, LOG_LEVELS } from './eras.js';
import { checkArgumentHeaders, type MirroredArgument } from './http/mirrored-headers.js';
import { BUILT_IN_METHODS } from './methods/built-in.js';
import { type Memory, type Question, Round } from './questions/round.js';
import { digest } from './questions/seal.js';
import type { McpServer } from './server.js';

/** The requests that may end with `input_required`. */
const ASKING_METHODS = new Set(['tools/call', 'prompts/get', 'resources/read']);

const finish: Step = (params, call) => call.finish(params);

/** One MCP request or notification. */
export class McpCall extends Call {
  readonly server: McpServer;
  readonly meta: JsonObject;
  /** Set by a list whose answer would be the same for every caller. */
  isSameForAll = false;
  #round: Round | undefined;
  /** Set once the call is to go on as a task. */
  #createTask: (() => Promise<JsonObject>) | undefined;
  #dialogs = 0;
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
  ) {
    super(method, connection.server.graph, scope, origin?.auth);
    this.server = connection.server;
    this.meta = isObject(params._meta) ? params._meta : {};
  }

  get id(): RequestId | undefined {
    return this.exchange?.id;
  }

  get session(): Session | undefined {
    return this.outerScope.lifetime === 'session' ? this.outerScope.session : undefined;
  }

  get round(): Round {
    return (this.#round ??= new Round(undefined, this.#responses()));
  }

  context(owner: string): Context {
    return new McpContext(this, owner);
  }

  admitsSessionHandlers(): boolean {
    return true;
  }

  override resolve(recipe: Recipe): Awaitable<{ instance: unknown }> {
    if (recipe.lifetime === 'session' && !this.session) this.server.warnOfNoSession(recipe.name);
    return super.resolve(recipe);
  }

  finish(params: unknown): Awaitable<unknown> {
    if (!this.exchange) return undefined;
    const builtIn = BUILT_IN_METHODS.get(this.method);
    if (!builtIn) throw methodNotFound(this.method);
    return builtIn(params as JsonObject, this);
  }

  /** Runs the request through its chain. An open question or a new task is the result, whatever the chain said. */
  answer(chain: Step = finish): Awaitable<unknown> {
    if (!this.client.isModern || !ASKING_METHODS.has(this.method)) return this.run(chain, this.params);
    const outcome = recovering(
      () => andThen(this.#restore(), () => this.run(chain, this.params)),
      (error) => {
        if (!this.#round?.open.size && !this.#createTask) throw error;
      },
    );
    return andThen(outcome, (result) =>
      this.#round?.open.size ? this.#inputRequired(this.#round) : (this.#createTask?.() ?? result),
    );
  }

  /** Where the call can become a task, ends this round just before the tool's method. The task is the next round. */
  deferToTask(scopes: readonly string[]): void {
    const { tasks } = this.server;
    // An ACP session's services and editor cannot follow a task to wherever it runs.
    if (!tasks || !takesTasks(this.client) || this.connection.host) return;
    this.#createTask = () => this.round.settle().then(() => tasks.create(this, scopes));
    this.round.unwind();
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
      void this.notify('notifications/message', { level, logger, data });
  }

  progress(progress: number, total?: number, message?: string): Promise<void> | undefined {
    const { progressToken } = this.meta;
    // The specification has progress rise with each notification, and end with the request.
    if (progressToken == null || !(progress > this.#progress) || this.exchange?.settled) return undefined;
    this.#progress = progress;
    return this.notify('notifications/progress', { progressToken, progress, total, message });
  }

  /** Puts a question to the client, in the way of its era. */
  async ask(question: Question, key: string | undefined, trustsUnsolicited: boolean): Promise<unknown> {
    const back = this.exchange?.back;
    if (!back || !ASKING_METHODS.has(this.method)) {
      throw new Error(
        `A question can be asked only under tools/call, prompts/get and resources/read, not ${this.method}`,
      );
    }
    if (this.abortReason) throw this.abortReason;
    if (this.client.isModern) return this.round.ask(question, key, trustsUnsolicited);
    if (key !== undefined) this.round.useKey(key);
    try {
      return await send(back, question.method, question.params, this.signal);
    } catch (cause) {
      if (this.signal.aborted) throw cause;
      throw new ToolError(`The client did not answer ${question.method}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Asks by some other way than MCP, and does not ask again in later rounds. */
  askOnce<T>(message: string, ask: () => Promise<T>): Promise<T> {
    return this.round.once(`dialog ${++this.#dialogs} ${digest(message)}`, ask);
  }

  /** Throws unless the request's headers agree with a tool's mirrored arguments, where it has such headers. */
  checkMirrored(mirrored: readonly MirroredArgument[]): void {
    if (mirrored.length > 0 && this.client.isModern && this.origin?.network === 'http')
      checkArgumentHeaders(this.origin.headers, mirrored, this.params.arguments);
  }

  #wayBack(): Port | undefined {
    if (this.exchange && !this.exchange.settled) return this.exchange.back;
    return this.client.isModern || this.abortReason ? undefined : this.connection.client;
  }

  #responses(): JsonObject | undefined {
    return this.client.isModern && isObject(this.params.inputResponses) ? this.params.inputResponses : undefined;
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
    if (requestState == null) return;
    return this.server.seal.open(requestState, this.#binding()).then((memory) => {
      this.#round = new Round(memory as Memory, this.#responses());
    });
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
