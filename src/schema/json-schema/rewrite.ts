// Rewrites of a JSON Schema that keep its meaning, so that clients can use it.
import type { JsonSchema } from '../../api/schema-source.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { portablePattern } from './patterns.js';

const ONE_OR_A_LIST = [
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'],
];
const BY_NAME = ['properties', 'patternProperties', 'dependentSchemas', 'dependencies', '$defs', 'definitions'];
const BESIDE_A_REFERENCE = ['$ref', '$schema', '$id', '$defs', 'definitions', 'title', 'description', 'examples'];

/** A copy of a schema with `change` applied to each schema in it, the innermost first. */
export function mapSchemas(schema: JsonSchema, change: (node: JsonSchema) => JsonSchema): JsonSchema {
  const map = (node: unknown): unknown =>
    Array.isArray(node) ? node.map(map) : isObject(node) ? mapSchemas(node, change) : node;
  const copy = { ...schema };
  for (const keyword of Object.keys(copy)) {
    const value = copy[keyword];
    if (typeof value !== 'object') continue;
    if (ONE_OR_A_LIST.includes(keyword)) copy[keyword] = map(value);
    else if (BY_NAME.includes(keyword) && isObject(value))
      copy[keyword] = Object.fromEntries(Object.keys(value).map((name) => [name, map(value[name])]));
  }
  return change(copy);
}

/** A schema whose patterns have no escapes that Unicode mode forbids, such as `\:`. */
export function withPortablePatterns(schema: JsonSchema): JsonSchema {
  const mended = (source: string) => portablePattern(source) ?? source;
  return mapSchemas(schema, (node) => {
    const { pattern, patternProperties } = node;
    if (typeof pattern === 'string') node.pattern = mended(pattern);
    if (isObject(patternProperties)) {
      node.patternProperties = Object.fromEntries(
        Object.entries(patternProperties).map(([key, value]) => [mended(key), value]),
      );
    }
    return node;
  });
}

/** A schema that says `type: "object"` at its root, as MCP asks, if it is an object only by `$ref` or `allOf`. */
export function withObjectRoot(schema: JsonSchema): JsonSchema {
  if (schema.type !== undefined || !isObjectType(schema, schema, [])) return schema;
  const { $ref, ...rest } = schema;
  const target = typeof $ref === 'string' ? resolve(schema, $ref) : undefined;
  const isOnlyReference = Object.keys(schema).every((keyword) => BESIDE_A_REFERENCE.includes(keyword));
  if (!isObject(target) || !isOnlyReference) return { type: 'object', ...schema };
  const { $id: _id, $anchor: _anchor, ...definition } = target;
  return withObjectRoot(withoutUnused({ ...definition, ...rest }, $ref as string));
}

/** The schema at a reference that is a plain pointer. */
export function resolve(root: JsonSchema, reference: string): unknown {
  if (reference !== '#' && !reference.startsWith('#/')) return undefined;
  return stepsOf(reference).reduce<unknown>((node, step) => (node as JsonObject | undefined)?.[step], root);
}

function stepsOf(pointer: string): string[] {
  const steps = decodeURIComponent(pointer).split('/').slice(1);
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function isObjectType(node: unknown, root: JsonSchema, through: unknown[]): boolean {
  if (!isObject(node) || through.includes(node)) return false;
  const parts = [typeof node.$ref === 'string' && resolve(root, node.$ref), node.allOf].flat();
  return node.type === 'object' || parts.some((part) => isObjectType(part, root, [...through, node]));
}

/** Takes a definition out, unless something still refers to it. */
function withoutUnused(schema: JsonSchema, reference: string): JsonSchema {
  const [section = '', name, ...deeper] = stepsOf(reference);
  const definitions = valueAt(schema, section);
  const text = JSON.stringify(schema);
  const isUsed = [`"${reference}"`, `"${reference}/`, '"$anchor"', '"$id"'].some((mark) => text.includes(mark));
  if (isUsed || deeper.length > 0 || !isObject(definitions)) return schema;
  const others = Object.entries(definitions).filter(([key]) => key !== name);
  const { [section]: _, ...rest } = schema;
  return others.length > 0 ? { ...rest, [section]: Object.fromEntries(others) } : rest;
}
