import type { Attempt, Series } from '../../router/attempt.js';
import { comparableForm } from '../../util/comparable.js';
import { isObject } from '../../util/json.js';
import { digest } from './seal.js';

/** An input that a `next` was given, in some round. Its place among the others of that `next` is its slot. */
interface Claim {
  /** The item that a request's params name. */
  item?: unknown;
  fingerprint: string;
  /** How many other inputs the `next` had been given before it, in that round. */
  order: number;
}

/** One of the different inputs that a `next` has been given in this round. */
interface Input extends Claim {
  slot?: number;
}

/** What one `next` has been given in this round, as far as its attempts have been read. */
class SeriesInputs {
  readonly ofAttempts = new Map<Attempt, Input>();
  /** Each object that was passed, with its fingerprint when its attempt ended: the method may have changed it. */
  readonly byObject = new Map<unknown, { input: Input; atEnd?: string }>();
  readonly byFingerprint = new Map<string, Input>();
  readonly slots = new Set<number>();

  /** The input of an attempt, which is that of an earlier one if it is a retry. */
  read(attempt: Attempt, { attempts }: Series): Input {
    while (!this.ofAttempts.has(attempt)) this.#readNext(attempts[this.ofAttempts.size] as Attempt);
    return this.ofAttempts.get(attempt) as Input;
  }

  #readNext(attempt: Attempt): void {
    const described = describeInput(attempt);
    const { fingerprint } = described;
    const passed = this.byObject.get(attempt.input);
    let input =
      passed && (passed.atEnd ?? fingerprint) === fingerprint ? passed.input : this.byFingerprint.get(fingerprint);
    if (!input) this.byFingerprint.set(fingerprint, (input = { ...described, order: this.byFingerprint.size }));
    this.byObject.set(attempt.input, { input });
    this.ofAttempts.set(attempt, input);
  }
}

/** What is kept from round to round. */
export interface Notes {
  read(key: string): unknown;
  write(key: string, value: unknown): void;
}

/** A fingerprint of any value. */
export const fingerprintOf = (value: unknown): string => digest(comparableForm(value));

function describeInput({ input, series }: Attempt): Omit<Claim, 'order'> {
  if (series?.wrapsItem || !isObject(input)) return { fingerprint: fingerprintOf(input) };
  const { _meta, requestState: _state, inputResponses: _responses, ...params } = input;
  return { item: params.name ?? params.uri, fingerprint: fingerprintOf(params) };
}

/** Tells a retry from an attempt at another input, within a round and across rounds. Inputs are read only when asked about. */
export class InputSlots {
  readonly #bySeries = new WeakMap<Series, SeriesInputs>();

  constructor(private readonly notes: Notes) {}

  /** The same number for every attempt of a `next` at one input. The first input has 0. `prefix` is that of its parent. */
  slotOf(attempt: Attempt, series: Series, prefix: string): number {
    const inputs = this.#bySeries.get(series) ?? new SeriesInputs();
    this.#bySeries.set(series, inputs);
    const input = inputs.read(attempt, series);
    const key = `${prefix}inputs of ${series.wrapsItem ? 'interceptor' : 'handler'} ${series.position}`;
    input.slot ??= this.#claim(key, input, inputs.slots);
    inputs.slots.add(input.slot);
    return input.slot;
  }

  /** Reads a further attempt's input before its method can change it, if an earlier one had keys. */
  noteStart(attempt: Attempt, series: Series): void {
    this.#bySeries.get(series)?.read(attempt, series);
  }

  /** Takes note that an attempt has ended. What changes its input from now on is the caller of `next`. */
  noteEnd(attempt: Attempt, series: Series): void {
    const inputs = this.#bySeries.get(series);
    const passed = inputs?.ofAttempts.has(attempt) && inputs.byObject.get(attempt.input);
    if (passed) passed.atEnd = describeInput(attempt).fingerprint;
  }

  #claim(key: string, { item, fingerprint, order }: Claim, taken: ReadonlySet<number>): number {
    const claims = (this.notes.read(key) ?? []) as (Claim | null)[];
    const find = (fits: (claim: Claim) => boolean) =>
      claims.findIndex((claim, at) => claim && fits(claim) && !taken.has(at));
    // A later round may try its inputs in another order.
    let slot = find((claim) => claim.fingerprint === fingerprint);
    if (slot >= 0) return slot;
    // A handler may add something that differs in each round, such as the time.
    slot = find((claim) => claim.order === order && claim.item === item);
    if (slot < 0) slot = order === 0 && !claims[0] ? 0 : Math.max(claims.length, 1);
    claims[slot] = { item, fingerprint, order };
    this.notes.write(key, claims);
    return slot;
  }
}
