// Compiling a schema takes milliseconds, and a catalog may have thousands. One that is sure to compile can wait.
import type { JsonSchema } from '../../api/schema-source.js';
import { isObject } from '../../util/json.js';
import { portablePattern } from './patterns.js';

type Test = (value: unknown, root: JsonSchema) => boolean;

const TYPES: unknown[] = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];
const DEFINITION = /^#\/\$defs\/(\w+)$/;

const isText = (value: unknown) => typeof value === 'string';
const isCount = (value: unknown) => Number.isInteger(value) && (value as number) >= 0;
const isPattern = (value: unknown) => typeof value === 'string' && portablePattern(value) === value;
const isSetOf = (value: unknown, test: (item: unknown) => boolean) =>
  Array.isArray(value) && [...(value as unknown[])].every(test) && new Set(value).size === value.length;
const isFilled = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0;
const isScalar = (value: unknown) =>
  value === null || isText(value) || typeof value === 'boolean' || Number.isFinite(value);

const isSchema: Test = (value, root) =>
  typeof value === 'boolean' ||
  (isObject(value) && Object.keys(value).every((keyword) => KEYWORDS.get(keyword)?.(value[keyword], root)));

const areSchemas: Test = (value, root) => isFilled(value) && [...value].every((one) => isSchema(one, root));
const areNamedSchemas: Test = (value, root) =>
  isObject(value) && Object.values(value).every((one) => isSchema(one, root));

/** A reference to one of the root's definitions that is no reference itself, and so cannot lead in a circle. */
const isPlainReference: Test = (value, { $defs }) => {
  const name = isText(value) ? DEFINITION.exec(value)?.[1] : undefined;
  const target = name !== undefined && isObject($defs) && Object.hasOwn($defs, name) ? $defs[name] : undefined;
  return isObject(target) && !('$ref' in target);
};

const each = (keywords: string, test: Test) => keywords.split(' ').map((keyword) => [keyword, test] as const);

const KEYWORDS = new Map<string, Test>([
  ...each('title description format contentEncoding contentMediaType', isText),
  ...each('minLength maxLength minItems maxItems minProperties maxProperties', isCount),
  ...each('minimum maximum exclusiveMinimum exclusiveMaximum', Number.isFinite),
  ...each('uniqueItems deprecated readOnly writeOnly', (value) => typeof value === 'boolean'),
  ...each('const default example', isScalar),
  ...each('items additionalProperties not', isSchema),
  ...each('allOf anyOf oneOf prefixItems', areSchemas),
  ...each('properties $defs', areNamedSchemas),
  ['type', (value) => TYPES.includes(value) || (isFilled(value) && isSetOf(value, (type) => TYPES.includes(type)))],
  ['enum', (value) => isFilled(value) && isSetOf(value, isScalar)],
  ['required', (value) => isSetOf(value, isText)],
  ['multipleOf', (value) => Number.isFinite(value) && (value as number) > 0],
  ['pattern', isPattern],
  ['$ref', isPlainReference],
]);

/** Whether a schema has only common keywords, each with a sound value. If not, it may still be valid. */
export const isPlainlyValid = (schema: JsonSchema): boolean => isSchema(schema, schema);
