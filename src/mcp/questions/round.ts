import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Attempt } from '../../router/attempt.js';
import type { Awaitable } from '../../util/awaitable.js';
import { type JsonObject, viaJson } from '../../util/json.js';
import type { Question } from '../eras/era.js';
import { AttemptKeys, type Use } from './attempt-keys.js';
import { endRound } from './question-open.js';
import { noteUse } from './running-step.js';
import { digest } from './seal.js';

/** What one round of a call hands to the next. */
export interface Memory {
  /** By key: the fingerprint of the question, and its answer once there is one. */
  questions: [key: string, entry: { asked: string; answer?: unknown }][];
  /** The results of the `once` steps that have finished, and the inputs that each `next` was given. */
  steps: [key: string, entry: { value?: unknown; uses?: Use[] }][];
}

/** How a question is named, and whether an answer that came before it was asked may count. */
export interface Asking {
  key?: string | undefined;
  trustsUnsolicited?: boolean;
}

/** Puts a question to the client and waits for the answer. `key` is set where the author chose one. */
export type AskNow = (question: Question, signal: AbortSignal, key: string | undefined) => Promise<unknown>;

/** One run of a chain from the top, with what earlier runs were told and have done. */
export class Round {
  /** The questions that this round could not answer, by key. */
  readonly open = new Map<string, Question>();
  readonly keys: AttemptKeys = new AttemptKeys(
    { read: (key) => this.#steps.get(key)?.value, write: (key, value) => this.#remember(key, { value }) },
    (use) => noteUse(this, use),
  );
  /** Called when a `once` step has finished, to store the steps where they must outlive a crash. */
  onSteps: ((steps: Memory['steps']) => Awaitable<void>) | undefined;
  readonly #questions: Map<string, Memory['questions'][number][1]>;
  readonly #steps: Map<string, Memory['steps'][number][1]>;
  readonly #unsaved = new Map<string, Memory['steps'][number][1]>();
  readonly #running = new Map<string, { attempt: Attempt; done: Promise<unknown> }>();
  /** Answers that came with no state, and so to no question that we know of. */
  readonly #unsolicited: JsonObject;
  /** Those whose questions are open. */
  readonly #askers: Attempt[] = [];
  #unwinding = false;

  /** With `askNow` a question waits for its answer, and the round is the only one. */
  constructor(
    memory?: Memory,
    responses: JsonObject = {},
    private readonly askNow?: AskNow,
  ) {
    this.#questions = new Map(memory?.questions);
    this.#steps = new Map(memory?.steps);
    for (const { uses } of this.#steps.values()) this.keys.spend(uses);
    this.#unsolicited = memory ? {} : responses;
    for (const [key, entry] of this.#questions) {
      if (Object.hasOwn(responses, key)) entry.answer ??= responses[key];
    }
  }

  /** What the next round needs, as it stands now. */
  get memory(): Memory {
    return { questions: [...this.#questions], steps: [...this.#steps] };
  }

  /** Whether a question waits for its answer, instead of ending the round. */
  get canWait(): boolean {
    return this.askNow !== undefined;
  }

  /** Whether the call will go on in a later round, whatever this one does now. */
  get isOver(): boolean {
    return this.#unwinding || this.open.size > 0;
  }

  /** Whether a question is open that was asked in an attempt. */
  waitsFor(attempt: Attempt): boolean {
    return this.#askers.some((asker) => asker.lineage.includes(attempt));
  }

  /** The answer, if the client has given it or can be waited for. Otherwise the question is left open, and this rejects. */
  async ask(question: Question, attempt: Attempt, { key, trustsUnsolicited }: Asking): Promise<unknown> {
    const asked = digest(question);
    const stem = asked.slice(0, 10);
    // One answer would count for both questions, or each would erase the other's.
    if (key !== undefined && !this.keys.takeOnce(`key ${key}`, attempt))
      throw new Error(`Two questions of one call have the key "${key}". Give each its own.`);
    const name = this.keys.prefixOf(attempt) + (key ?? `${stem}-${this.keys.countUse(`question ${stem}`, attempt)}`);

    const known = this.#questions.get(name);
    const isOffered = key !== undefined && trustsUnsolicited && Object.hasOwn(this.#unsolicited, name);
    const offered = isOffered && !known ? this.#unsolicited[name] : undefined;
    const entry = { asked, answer: known?.asked === asked ? known.answer : offered };
    this.#questions.set(name, entry);
    if (entry.answer != null) return entry.answer;
    if (this.askNow) return (entry.answer = await this.askNow(question, attempt.signal, key && name));

    this.open.set(name, question);
    this.#askers.push(attempt);
    // The wait lets the questions that are asked beside this one join the round.
    await nextTurn();
    this.unwind();
  }

  /** Ends the round here. The call goes on in a later one. */
  unwind(): never {
    this.#unwinding = true;
    return endRound();
  }

  /**
   * Runs a step, unless this attempt, an earlier round or the attempt that it retries has finished it. A value that
   * `endsCall` is not copied for a later round, since none will come.
   */
  once<T>(
    name: string,
    step: (uses: Use[]) => Awaitable<T>,
    attempt: Attempt,
    endsCall?: (value: T) => boolean,
  ): Promise<T> {
    const key = this.keys.prefixOf(attempt) + name;
    const running = this.#running.get(key);
    if (running) {
      // A step that outlasted its attempt's deadline may yet finish, and must not be taken twice.
      const isLeftOver = running.attempt.abortReason && !attempt.abortReason;
      return (isLeftOver ? running.done.catch(() => this.once(name, step, attempt)) : running.done) as Promise<T>;
    }
    const done = this.#take(key, step, endsCall).finally(() => this.#running.delete(key));
    this.#running.set(key, { attempt, done });
    return done as Promise<T>;
  }

  /** Takes over the steps that held work has finished, so that a retry of it keeps them. */
  learn({ steps }: Memory): void {
    for (const [key, entry] of steps) if (!this.#steps.has(key)) this.#remember(key, entry);
  }

  /** The steps that `onSteps` has not been given. Each is given once. */
  takeUnsaved(): Memory['steps'] {
    const steps = [...this.#unsaved];
    this.#unsaved.clear();
    return steps;
  }

  /** Waits for the steps that are under way, so that they are remembered. */
  async settle(): Promise<void> {
    await Promise.allSettled([...this.#running.values()].map(({ done }) => done));
  }

  async #take<T>(key: string, step: (uses: Use[]) => Awaitable<T>, endsCall?: (value: T) => boolean): Promise<unknown> {
    if (!this.#steps.has(key)) {
      // A `catch` around an open question must not get its fallback recorded as done.
      if (this.#unwinding) endRound();
      const uses: Use[] = [];
      const value = await step(uses);
      if (endsCall?.(value) && !this.isOver) return value;
      this.#remember(key, { value: viaJson(value), ...(uses.length > 0 && { uses: [...uses] }) });
      await this.onSteps?.(this.takeUnsaved());
    }
    return viaJson(this.#steps.get(key)?.value);
  }

  #remember(key: string, entry: Memory['steps'][number][1]): void {
    this.#steps.set(key, entry);
    this.keys.spend(entry.uses);
    if (this.onSteps) this.#unsaved.set(key, entry);
  }
}
