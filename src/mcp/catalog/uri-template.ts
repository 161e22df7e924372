import { InvalidInput } from '../../common/errors.js';

/** A variable in the path. With a `prefix` it is optional, and the prefix announces it. */
interface Slot {
  name: string;
  prefix: string;
  /** The characters that end it. */
  stops: string;
  /** What separates its items, where it is a list. */
  separator: string | undefined;
}

type Token = string | Slot;

const EXPRESSION = /\{([+#./;?&]?)([^{}]*)\}/g;
const VARIABLE = /^([\w.%-]+)(\*|:\d+)?$/;
const CLIMBS = /(^|[/\\])\.\.([/\\]|$)|\0/;

function decode(text: string, name: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new InvalidInput(`Invalid URI: ${name} has a bad percent escape. Write a "%" as "%25".`);
  }
}

/** An RFC 6570 template, read backwards: from a URI to its variables, in linear time. */
export class UriTemplate {
  readonly variables: string[] = [];
  readonly #tokens: Token[] = [];
  /** The query's variables, and whether each is a list. They may come in any order, or not at all. */
  readonly #query = new Map<string, boolean>();

  /** Throws an `Error` that says what is wrong with the template. */
  constructor(template: string) {
    const parts = template.split(EXPRESSION);
    for (let at = 0; at < parts.length; at += 3) {
      const [literal = '', operator = '', list] = parts.slice(at, at + 3);
      if (/[{}]/.test(literal)) throw new Error('a brace is not closed');
      if (literal !== '') this.#addToken(literal);
      list?.split(',').forEach((variable, index) => this.#addVariable(operator, variable, index));
    }
  }

  /** The variables of a URI that fits. Throws `InvalidInput` if it fits but holds what no method should get. */
  match(uri: string): Record<string, string | string[]> | undefined {
    const [start] = this.#tokens;
    if (typeof start === 'string' && !uri.startsWith(start)) return undefined;
    const queryAt = this.#queryStart(uri);
    const found = this.#matchPath(uri.slice(0, queryAt));
    if (!found) return undefined;

    const values = new Map<string, string | string[]>();
    for (const [{ name, separator }, text] of found) {
      const items = (separator ? text.split(separator) : [text]).map((item) => decode(item, name));
      if (items.some((item) => CLIMBS.test(item)))
        throw new InvalidInput(`Invalid URI: ${name} must not hold ".." or NUL`);
      values.set(name, separator ? items : items.join(''));
    }
    for (const pair of uri.slice(queryAt + 1).split('&')) {
      const [name = ''] = pair.split('=', 1);
      const isList = this.#query.get(name);
      if (isList === undefined) continue;
      const value = decode(pair.slice(name.length + 1).replaceAll('+', ' '), name);
      const earlier = values.get(name);
      if (Array.isArray(earlier)) earlier.push(value);
      else if (earlier === undefined) values.set(name, isList ? [value] : value);
      else throw new InvalidInput(`Invalid URI: ${name} is given twice`);
    }
    return Object.fromEntries(values);
  }

  #addToken(token: Token): void {
    if (this.#query.size > 0) throw new Error('the query must come last');
    this.#tokens.push(token);
  }

  #addVariable(operator: string, variable: string, index: number): void {
    const [, name, modifier] = VARIABLE.exec(variable) ?? [];
    if (!name) throw new Error(`"${variable}" is not a variable's name`);
    if (this.variables.includes(name)) throw new Error(`${name} stands twice`);
    this.variables.push(name);
    const isList = modifier === '*';
    if (operator === '?' || operator === '&') return void this.#query.set(name, isList);

    const leads = operator === '/' || operator === '.';
    const prefix = operator === ';' ? `;${name}=` : leads ? operator : index > 0 ? ',' : operator.replace('+', '');
    const stops = operator === '+' || operator === '#' ? '' : operator === '/' && isList ? '?#' : '/?#';
    this.#addToken({ name, prefix, stops, separator: isList ? (leads ? operator : ',') : undefined });
  }

  /** Where the optional part of a URI's query begins. */
  #queryStart(uri: string): number {
    if (this.#query.size === 0) return uri.length;
    const fixed = this.#tokens.filter((token) => typeof token === 'string').join('');
    let at = uri.indexOf('?');
    // `?a=1{&b}` has a fixed part, which is matched as the path is.
    for (let pairs = fixed.includes('?') ? fixed.split('&').length : 0; pairs > 0 && at >= 0; pairs--)
      at = uri.indexOf('&', at + 1);
    return at < 0 ? uri.length : at;
  }

  /** Works out from the end where each token can start, so that reading from the start never has to go back. */
  #matchPath(path: string): [Slot, string][] | undefined {
    const { length } = path;
    let rest = new Uint8Array(length + 1).fill(1, length);
    const restAfter = this.#tokens
      .toReversed()
      .map((token) => {
        const after = rest;
        rest = new Uint8Array(length + 1);
        // `fits[at]`: a value of one character or more can start at `at`.
        const fits = new Uint8Array(length + 1);
        for (let at = length; at >= 0; at--) {
          if (typeof token === 'string') {
            rest[at] = Number(after[at + token.length] === 1 && path.startsWith(token, at));
            continue;
          }
          const { prefix, stops } = token;
          fits[at] = Number(
            at < length && !stops.includes(path.charAt(at)) && (after[at + 1] === 1 || fits[at + 1] === 1),
          );
          rest[at] = Number(
            (fits[at + prefix.length] === 1 && path.startsWith(prefix, at)) || (prefix !== '' && after[at] === 1),
          );
        }
        return { token, after, fits };
      })
      .reverse();
    if (rest[0] !== 1) return undefined;

    const found: [Slot, string][] = [];
    let at = 0;
    restAfter.forEach(({ token, after, fits }, index) => {
      if (typeof token === 'string') return void (at += token.length);
      if (!path.startsWith(token.prefix, at) || fits[at + token.prefix.length] !== 1) return;
      const start = (at += token.prefix.length);
      // It takes all that it can, unless that would leave nothing for an optional variable after it.
      const next = this.#tokens[index + 1];
      const isGreedy = typeof next !== 'object' || next.prefix === '';
      do at++;
      while (after[at] !== 1 || (isGreedy && fits[at] === 1));
      found.push([token, path.slice(start, at)]);
    });
    return found;
  }
}
