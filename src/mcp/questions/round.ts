import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Awaitable } from '../../util/awaitable.js';
import { type JsonObject, viaJson } from '../../util/json.js';
import { endRound } from './question-open.js';
import { digest } from './seal.js';

/** More rounds than this are a server that will never be satisfied. */
export const MAX_ROUNDS = 32;

/** A request to the client. */
export interface Question {
  method: string;
  params?: JsonObject;
}

/** What one round of a call hands to the next. */
export interface Memory {
  /** By key: the fingerprint of the question, and its answer once there is one. */
  questions: [key: string, entry: { asked: string; answer?: unknown }][];
  /** The results of the `once` steps that have finished. */
  steps: [key: string, entry: { value?: unknown }][];
}

/** One run of a method from the top, with what earlier runs were told and have done. */
export class Round {
  /** The questions that this round could not answer, by key. */
  readonly open = new Map<string, Question>();
  /** Called when a `once` step has finished, to store it where it must outlive a crash. */
  onStep: ((step: Memory['steps'][number]) => Awaitable<void>) | undefined;
  readonly #questions: Map<string, Memory['questions'][number][1]>;
  readonly #steps: Map<string, Memory['steps'][number][1]>;
  readonly #running = new Map<string, Promise<unknown>>();
  readonly #keysUsed = new Set<string>();
  readonly #timesAsked = new Map<string, number>();
  /** Answers that came with no state, and so to no question that we know of. */
  readonly #unsolicited: JsonObject;
  #unwinding = false;

  constructor(memory?: Memory, responses: JsonObject = {}) {
    this.#questions = new Map(memory?.questions);
    this.#steps = new Map(memory?.steps);
    this.#unsolicited = memory ? {} : responses;
    for (const [key, entry] of this.#questions) {
      if (Object.hasOwn(responses, key)) entry.answer ??= responses[key];
    }
  }

  /** What the next round needs, as it stands now. */
  get memory(): Memory {
    return { questions: [...this.#questions], steps: [...this.#steps] };
  }

  /** The answer, if the client has given it. Otherwise the question is left open, and this rejects. */
  async ask(question: Question, key: string | undefined, trustsUnsolicited: boolean): Promise<unknown> {
    const asked = digest(question);
    const times = (this.#timesAsked.get(asked) ?? 0) + 1;
    this.#timesAsked.set(asked, times);
    const name = key ?? `${asked.slice(0, 10)}-${times}`;
    this.useKey(name);

    const known = this.#questions.get(name);
    const isOffered = key !== undefined && trustsUnsolicited && Object.hasOwn(this.#unsolicited, key);
    const offered = isOffered && !known ? this.#unsolicited[key] : undefined;
    const answer = known?.asked === asked ? known.answer : offered;
    this.#questions.set(name, { asked, answer });
    if (answer != null) return answer;

    this.open.set(name, question);
    // The wait lets the questions that are asked beside this one join the round.
    await nextTurn();
    this.unwind();
  }

  /** Throws for a key that is used twice. One answer would count for both, or each would erase the other's. */
  useKey(key: string): void {
    if (this.#keysUsed.has(key)) throw new Error(`Two questions of one call have the key "${key}". Give each its own.`);
    this.#keysUsed.add(key);
  }

  /** Ends the round here. The call goes on in a later one. */
  unwind(): never {
    this.#unwinding = true;
    return endRound();
  }

  once<T>(key: string, step: () => Awaitable<T>): Promise<T> {
    const run = async () => {
      let done = this.#steps.get(key);
      if (!done) {
        // A `catch` around an open question must not get its fallback recorded as done.
        if (this.#unwinding) endRound();
        done = { value: viaJson(await step()) };
        this.#steps.set(key, done);
        await this.onStep?.([key, done]);
      }
      return viaJson(done.value);
    };
    const running = this.#running.get(key) ?? run().finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running as Promise<T>;
  }

  /** Waits for the steps that are under way, so that they are remembered. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.#running.values());
  }
}
