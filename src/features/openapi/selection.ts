// Which operations are served, and under which names.
import { createHash } from 'node:crypto';
import { bootError } from './faults.js';
import { listOf } from './json.js';
import type { Operation } from './operations.js';
import { MAX_NAME_LENGTH, type OpenApiOptions } from './options.js';

const HASH_LENGTH = 6;

function matcherFor(pattern: string): (operation: Operation) => boolean {
  const written = pattern.trim().replace(/^([a-z]+) +(?=[/*])/i, (_, method: string) => `${method.toUpperCase()} `);
  const parts = written.split('*').map((part) => part.replace(/[^\w ]/g, '\\$&'));
  const expression = new RegExp(`^${parts.join('.*')}$`, 's');
  const fits = (text: string | undefined) => text !== undefined && expression.test(text);
  if (written.startsWith('tag:')) return ({ fields }) => listOf(fields.tags).some((tag) => fits(`tag:${String(tag)}`));
  return /^\S+ [/*]/.test(written) ? ({ route }) => fits(route) : ({ id }) => written === '*' || fits(id);
}

function unknown(option: string, name: string, operations: Operation[]) {
  const some = operations.slice(0, 10).map(({ id, route }) => (id ? `${id} (${route})` : route));
  const message = `names "${name}", which no operation fits. The document has such as: ${some.join(', ')}.`;
  return bootError('UNKNOWN_NAME', `openapi.${option}`, message);
}

/** The operations that `only` and `except` leave. A misspelt pattern could leave one exposed, so it is an error. */
export function select(operations: Operation[], { only, except = [], overrides = {} }: OpenApiOptions): Operation[] {
  const matching = (option: string, patterns: readonly string[]) =>
    new Set(
      patterns.flatMap((pattern) => {
        const found = operations.filter(matcherFor(pattern));
        if (found.length === 0) throw unknown(option, pattern, operations);
        return found;
      }),
    );
  for (const key of Object.keys(overrides))
    if (!operations.some(({ id, route }) => key === id || key === route)) throw unknown('overrides', key, operations);
  const [wanted, unwanted] = [only && matching('only', only), matching('except', except)];
  return operations.filter((operation) => (wanted?.has(operation) ?? true) && !unwanted.has(operation));
}

/** What `overrides` says of an operation. */
export function overrideOf({ id, route }: Operation, { overrides }: OpenApiOptions) {
  if (!overrides) return {};
  const key = [id, route].find((one) => one !== undefined && Object.hasOwn(overrides, one));
  return (key === undefined ? undefined : overrides[key]) ?? {};
}

/** Gives each operation its tool's name. It depends neither on their order, nor on which of them are served. */
export function namerFor(operations: Operation[], options: OpenApiOptions): (operation: Operation) => string {
  const { prefix = '', nameLength = MAX_NAME_LENGTH } = options;
  const plainName = ({ id, method, path }: Operation) => {
    const ofRoute = () => [method.toLowerCase(), ...(path.match(/[\w-]+/g) ?? [])].join('_');
    // An id in another script would leave only underscores.
    const words = id && /[a-z\d]/i.test(id) ? id.replace(/[^\w-]/gu, '_') : ofRoute();
    return (prefix + words).replace(/^(?=[\d-])/, '_');
  };
  const namesakes = new Map<string, Operation[]>();
  for (const operation of operations.filter((one) => overrideOf(one, options).name === undefined)) {
    const name = plainName(operation);
    const others = namesakes.get(name) ?? [];
    namesakes.set(name, others).get(name)?.push(operation);
  }
  return (operation) => {
    const { name: given } = overrideOf(operation, options);
    if (given !== undefined) return prefix + given;
    const name = plainName(operation);
    const rivals = namesakes.get(name) ?? [];
    // An id that needed no change keeps its name against those that did.
    const exact = rivals.filter(({ id }) => id !== undefined && prefix + id === name);
    const isAlone = rivals.length === 1 || (exact.length === 1 && exact[0] === operation);
    if (isAlone && name.length <= nameLength) return name;
    const hash = createHash('sha256').update(isAlone ? name : operation.route);
    return `${name.slice(0, nameLength - HASH_LENGTH - 1)}_${hash.digest('hex').slice(0, HASH_LENGTH)}`;
  };
}
