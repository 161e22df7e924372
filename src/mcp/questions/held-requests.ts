import { RpcError, ToolError } from '../../api/errors.js';
import type { Limits } from '../../api/limits.js';
import { senderOf } from '../../auth/caller-key.js';
import { messageOf, ownMessageOf } from '../../common/errors.js';
import { overLimit } from '../../common/limits.js';
import { Shares } from '../../common/shares.js';
import { recovering } from '../../util/awaitable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import type { McpAttempt } from '../call.js';
import { answeringEach, followRounds, tooManyRounds } from '../client/rounds.js';
import { type HeldQuestion, HeldRequest } from './held-request.js';
import { askClient } from './questions.js';
import type { Memory } from './round.js';

/** Starts the work. If that answers `input_required` itself, it is started again with the answers in `retry`. */
export type HeldWork = (held: HeldRequest, retry: JsonObject) => Promise<JsonObject>;

/** One round of held work, as it is kept in the caller's state. */
interface HeldStep {
  reply: JsonObject;
  /** The id of the request that is held for the answers to `reply`. */
  waiting?: string;
  /** A failure is kept too, or a later round would start the work again. */
  failure?: { message: string; reason?: string; isForModel: boolean; code?: number; data?: unknown };
}

function storedFailure(error: unknown): HeldStep['failure'] {
  const { code, data } = error instanceof RpcError ? error : { code: undefined, data: undefined };
  if (!(error instanceof ToolError)) return { message: messageOf(error), isForModel: false, code, data };
  // Its reason is kept apart, since `maskErrors` shows the message alone.
  const reason = error.cause == null ? undefined : messageOf(error.cause);
  return { message: ownMessageOf(error), reason, isForModel: true };
}

function restoredFailure({ message, reason, isForModel, code, data }: NonNullable<HeldStep['failure']>): Error {
  if (code !== undefined) return new RpcError(code, message, data);
  return isForModel ? new ToolError(message, { cause: reason }) : new Error(message);
}

/** Runs work that must see each round once, for a caller whose chain runs again from the top in each. */
export class HeldRequests {
  readonly #waiting = new Map<string, { held: HeldRequest; stopWatching: () => void }>();
  readonly #counts = new Shares();

  constructor(
    private readonly limits: Limits,
    /** Names its steps in a caller's state. */
    private readonly stepName: string,
    /** What a caller is told whose work is not held here. */
    private readonly goneMessage: string,
  ) {}

  /** Runs `work` to its result, and carries its questions to the caller. */
  async run(attempt: McpAttempt, work: HeldWork): Promise<JsonObject> {
    const { round, method } = attempt.call;
    // A handler may have held the call past its cancellation, and past the end of its session.
    if (attempt.abortReason) throw attempt.abortReason;
    const run = round.keys.countRun(this.stepName, attempt);
    let waiting: string | undefined;
    const advance = (retry: JsonObject) =>
      waiting === undefined
        ? this.#advance(new HeldRequest(attempt, (held) => work(held, retry)), attempt, undefined)
        : this.#advance(this.#takeUp(waiting), attempt, retry.inputResponses);
    // With no handler or interceptor around it, nothing can ask after the result.
    const endsCall = ({ reply }: HeldStep) => !attempt.parent && reply.resultType !== 'input_required';
    const send = async (retry: JsonObject, index: number) => {
      const name = `${this.stepName} ${index}${run > 1 ? ` of run ${run}` : ''}`;
      let thrown: unknown;
      const keep = (error: unknown): HeldStep => ({ reply: {}, failure: storedFailure((thrown = error)) });
      const step = await round.once(name, () => recovering(() => advance(retry), keep), attempt, endsCall);
      if (step.failure) throw thrown instanceof Error ? thrown : restoredFailure(step.failure);
      waiting = step.waiting;
      if (waiting !== undefined && tooManyRounds(method, index)) this.#release(waiting)?.abort();
      return step.reply;
    };
    const keysAsked = new Set<string | undefined>();
    const ask = ({ key, ...question }: HeldQuestion) => {
      // Another server's keys are not ours to show. Work that retries inside itself may bring a key back.
      const isShown = waiting !== undefined && !keysAsked.has(key);
      keysAsked.add(key);
      return askClient(attempt, question, isShown ? { key } : {});
    };
    return followRounds(method, send, answeringEach(ask));
  }

  /** A request that is held for the call whose state this is, if there is one. */
  heldFor({ steps }: Memory): HeldRequest | undefined {
    if (this.#waiting.size === 0) return undefined;
    const [first] = steps.flatMap(([, { value }]) => this.#waiting.get(valueAt(value, 'waiting') as string) ?? []);
    return first?.held;
  }

  /** Cancels the requests that wait for answers. Resolves when their work has ended. */
  close(): Promise<unknown> {
    const released = [...this.#waiting.keys()].flatMap((id) => this.#release(id) ?? []);
    for (const held of released) held.abort();
    return Promise.allSettled(released.map(({ outcome }) => outcome));
  }

  async #advance(held: HeldRequest, attempt: McpAttempt, answers: unknown): Promise<HeldStep> {
    const { id } = held;
    const { sessions, questionMs } = this.limits;
    const reply = await held.round(attempt, answers);
    if (reply.requestState !== id) return { reply };
    const sender = senderOf(attempt.call.origin);
    if (!this.#counts.admits(sender, sessions)) {
      held.abort();
      throw overLimit('sessions', sessions, 'Too many calls wait for an answer');
    }
    const giveUp = () => this.#release(id)?.abort();
    const expiry = setTimeout(giveUp, questionMs).unref();
    const unlisten = attempt.call.outerScope.whenStopping(giveUp);
    const uncount = this.#counts.take(sender);
    this.#waiting.set(id, { held, stopWatching: () => (clearTimeout(expiry), unlisten(), uncount()) });
    return { reply, waiting: id };
  }

  #takeUp(id: string): HeldRequest {
    const held = this.#release(id);
    if (!held) throw new ToolError(this.goneMessage);
    return held;
  }

  #release(id: string): HeldRequest | undefined {
    const entry = this.#waiting.get(id);
    entry?.stopWatching();
    this.#waiting.delete(id);
    return entry?.held;
  }
}
