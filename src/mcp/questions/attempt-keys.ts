import { inspect } from 'node:util';
import type { Attempt, Series } from '../../router/attempt.js';
import { isObject } from '../../util/json.js';
import { digest } from './seal.js';

/** One input that a `next` has been given. */
interface Claim {
  /** The item that a request's params name. */
  item?: unknown;
  input: string;
}

/** What is kept from round to round. */
interface Notes {
  read(key: string): unknown;
  write(key: string, value: unknown): void;
}

const WHOLLY = { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true, breakLength: Infinity };

/** Unlike JSON, this tells maps and sets apart, and takes a value that holds itself. */
const fingerprint = (value: unknown) => digest(inspect(value, WHOLLY));

function claimOf(input: unknown, { wrapsItem }: Series): Claim {
  if (wrapsItem || !isObject(input)) return { input: fingerprint(input) };
  const { _meta, requestState: _state, inputResponses: _responses, ...params } = input;
  return { item: params.name ?? params.uri, input: fingerprint(params) };
}

/**
 * Keeps the questions and steps of one call's attempts apart. A retry gets the keys of the attempt that it repeats,
 * and so its answers and finished steps. An attempt at another item or input gets a prefix of its own.
 */
export class AttemptKeys {
  readonly #prefixes = new WeakMap<Attempt, string>();
  readonly #claimed = new WeakSet<Series>();
  /** Who has each use of a name, in order. */
  readonly #users = new Map<string, (Attempt | undefined)[]>();
  readonly #failedCalls = new WeakSet<Attempt>();
  readonly #runs = new Map<string, number>();

  constructor(private readonly notes: Notes) {}

  /** What goes before an attempt's keys. It is empty along the first way through a chain. */
  prefixOf(attempt: Attempt): string {
    let prefix = this.#prefixes.get(attempt);
    if (prefix !== undefined) return prefix;
    const { parent, series, input } = attempt;
    prefix = parent ? this.prefixOf(parent) : '';
    if (series) prefix += this.#claim(prefix, series, claimOf(input, series));
    this.#prefixes.set(attempt, prefix);
    return prefix;
  }

  /** Gives an attempt the prefix that it has in another round's keys. */
  adopt(attempt: Attempt, prefix: string): void {
    this.#prefixes.set(attempt, prefix);
  }

  /** Counts a use of a name, from 1. A retry counts the uses of the attempts that it repeats over again. */
  countUse(name: string, attempt: Attempt): number {
    const users = this.#usersOf(name, attempt);
    const isRepeated = (user: Attempt) =>
      attempt.isRetryOf(user) ||
      user.lineage.some((one) => this.#failedCalls.has(one) && !attempt.lineage.includes(one));
    const free = users.findIndex((user) => !user || (user !== attempt && isRepeated(user)));
    const index = free < 0 ? users.length : free;
    users[index] = attempt;
    return index + 1;
  }

  /** Counts a run of something that even a retry must do afresh, from 1. */
  countRun(name: string, attempt: Attempt): number {
    const key = this.prefixOf(attempt) + name;
    const count = (this.#runs.get(key) ?? 0) + 1;
    this.#runs.set(key, count);
    return count;
  }

  /**
   * Gives a nested call keys of its own, by what it calls and with what. Gives the function to call if it fails, so
   * that the same call made again is its retry.
   */
  nest(inner: Attempt, outer: Attempt, what: unknown): () => void {
    const name = `call ${fingerprint(what)}`;
    const use = this.countUse(name, outer);
    this.#prefixes.set(inner, `${digest(this.prefixOf(outer) + name).slice(0, 10)}.${use}/`);
    return () => {
      this.#failedCalls.add(inner);
      this.#usersOf(name, outer)[use - 1] = undefined;
    };
  }

  #usersOf(name: string, attempt: Attempt): (Attempt | undefined)[] {
    const key = this.prefixOf(attempt) + name;
    const users = this.#users.get(key) ?? [];
    this.#users.set(key, users);
    return users;
  }

  /** The inputs are noted, since a later round may try them in another order. */
  #claim(prefix: string, series: Series, claim: Claim): string {
    const key = `${prefix}inputs ${series.where}`;
    const claims = (this.notes.read(key) ?? []) as Claim[];
    const isFirst = !this.#claimed.has(series);
    this.#claimed.add(series);
    let index = claims.findIndex(({ input }) => input === claim.input);
    if (index < 0) {
      // A handler that calls `next` once may add something that differs each time, such as the time.
      const isSame = isFirst && claims.length === 1 && claims[0]?.item === claim.item;
      index = isSame ? 0 : claims.length;
      this.notes.write(key, claims.toSpliced(index, 1, claim));
    }
    return index === 0 ? '' : `${digest(series.where).slice(0, 4)}.${index}/`;
  }
}
