import { createRequire } from 'node:module';
import { isObject } from '../util/json.js';
import type { Definition, Vocabulary } from '../router/vocabulary.js';

/** As much of JSON Schema as the official ACP schemas use for required fields. */
interface Shape {
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  required?: string[];
  properties?: Record<string, Shape | undefined>;
  items?: Shape;
  allOf?: Shape[];
  anyOf?: Shape[];
  oneOf?: Shape[];
  'x-method'?: string;
  'x-side'?: string;
}

type Shapes = Record<string, Shape | undefined>;

const typeOf = (value: unknown) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);

/** Whether a value carries the tag of one variant of a union. */
function isVariant({ properties = {} }: Shape, value: unknown): boolean {
  return (
    isObject(value) &&
    Object.entries(properties).some(([key, field]) => field?.const !== undefined && field.const === value[key])
  );
}

/**
 * Finds the first fault in a value's required fields. Unknown fields and variants pass, since a newer peer may send
 * them.
 */
function faultIn(value: unknown, shape: Shape | undefined, path: string, shapes: Shapes): string | undefined {
  if (!shape) return undefined;
  const { $ref, type, required = [], properties, items, allOf = [], anyOf, oneOf } = shape;
  // This runs for every streamed update, so the usual case skips the list of types.
  if (type && type !== typeOf(value)) {
    const types = [type].flat().map((name) => (name === 'integer' ? 'number' : name));
    if (!types.includes(typeOf(value))) return `${path || 'params'} must be of type ${types.join(' or ')}`;
  }

  let fault: string | undefined;
  for (const key of isObject(value) ? required : []) {
    const [field, at] = [(value as Record<string, unknown>)[key], path ? `${path}.${key}` : key];
    fault ??= field === undefined ? `${at} is required` : faultIn(field, properties?.[key], at, shapes);
  }
  if (items && Array.isArray(value))
    value.forEach((item, at) => (fault ??= faultIn(item, items, `${path}[${at}]`, shapes)));
  const variant = (oneOf ?? anyOf)?.find((candidate) => isVariant(candidate, value));
  for (const part of [$ref ? shapes[$ref.slice('#/$defs/'.length)] : undefined, ...allOf, variant])
    fault ??= faultIn(value, part, path, shapes);
  return fault;
}

function load(version: string): Definition[] {
  const schema = `@agentclientprotocol/sdk/schema/${version}/schema.unstable.json`;
  const { $defs: shapes } = createRequire(import.meta.url)(schema) as { $defs: Shapes };
  return Object.entries(shapes).flatMap(([name, shape]): Definition[] => {
    const { 'x-method': method, 'x-side': receiver } = shape ?? {};
    if (!method || name.endsWith('Response') || (receiver !== 'agent' && receiver !== 'client')) return [];
    const kind = name.endsWith('Notification') ? 'notification' : 'request';
    return [
      {
        method,
        kind,
        from: receiver === 'agent' ? 'client' : 'agent',
        check: (params) => faultIn(params, shape, '', shapes),
      },
    ];
  });
}

/** The methods of one version of ACP, read from its official schema on first use. */
function vocabulary(version: string): Vocabulary {
  let definitions: Definition[] | undefined;
  return () => (definitions ??= load(version));
}

/** ACP's methods, by protocol. */
export const acpVocabularies = { acp: vocabulary('v1'), acp2: vocabulary('v2') };
