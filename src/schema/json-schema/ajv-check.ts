import type { ErrorObject, Options } from 'ajv';
import { ajv07, ajv2020, ajvFormats } from '#late';
import type { JsonSchema } from '../../api/schema-source.js';
import { sortedJson } from '../../util/json.js';
import { once } from '../../util/once.js';
import { refuseInWorkerd } from '../../util/workerd.js';
import type { Faults, Path } from '../values/faults.js';
import { oneOf } from '../values/shape.js';
import { isPlainlyValid } from './plainly-valid.js';

/** Adds the faults of JSON data. */
export type Check = (data: unknown, faults: Faults) => void;

/** ajv's list of all errors can grow in quadratic time, so larger data gets only its first. */
const MAX_VALUES_FOR_ALL_ERRORS = 5000;

/** Enough to fill a message, though many may be about variants that were not meant. */
const MAX_ERRORS = 500;

const OPTIONS: Options = { strict: false, logger: false, ownProperties: true };

function dialect(load: typeof ajv07) {
  // The meta-schema is slow to compile, so one instance checks all schemas. It keeps none of them.
  return { load, schemaChecker: once(() => new (load())(OPTIONS)) };
}

const DIALECTS = new Map([
  ['json-schema.org/draft/2020-12/schema', dialect(ajv2020)],
  ['json-schema.org/draft-07/schema', dialect(ajv07)],
]);

/** The check for a JSON Schema. Throws what is wrong with it. One that is sure to compile does so when first used. */
export function ajvCheck(schema: JsonSchema): Check {
  refuseInWorkerd('generate the code that checks a JSON Schema', 'Use a class with rules, or a Standard Schema');
  if (!isPlainlyValid(schema)) return compiled(schema);
  const check = once(() => compiled(schema));
  return (data, faults) => check()(data, faults);
}

/** References never reach the network. */
function compiled({ $schema = 'https://json-schema.org/draft/2020-12/schema', ...schema }: JsonSchema): Check {
  const chosen = DIALECTS.get(String($schema).replace(/^https?:\/\/|#$/g, ''));
  if (!chosen) throw new Error(`its dialect, ${String($schema)}, is neither 2020-12 nor draft-07`);
  if (schema.$async) throw new Error('$async is not part of JSON Schema');
  const schemaChecker = chosen.schemaChecker();
  if (!schemaChecker.validateSchema(schema))
    throw new Error(schemaChecker.errorsText(schemaChecker.errors, { dataVar: '#' }));

  const compile = (allErrors: boolean) => {
    const ajv = new (chosen.load())({ ...OPTIONS, allErrors, meta: false, validateSchema: false });
    ajvFormats()(ajv);
    // ajv's own `uniqueItems` compares every pair of objects, which takes quadratic time.
    ajv.removeKeyword('uniqueItems').addKeyword({
      keyword: 'uniqueItems',
      type: 'array',
      errors: false,
      error: { message: 'must not have duplicate items' },
      validate: (unique: boolean, items: unknown[]) => !unique || new Set(items.map(sortedJson)).size === items.length,
    });
    return ajv.compile(schema);
  };
  const quick = compile(false);
  const thorough = once(() => compile(true));

  return (data, faults) => {
    if (quick(data)) return;
    const explains = countValues(data) > MAX_VALUES_FOR_ALL_ERRORS ? quick : thorough();
    if (explains !== quick) explains(data);
    for (const error of withoutOtherVariants(explains.errors?.slice(0, MAX_ERRORS) ?? []))
      faults.add(describe(error, faults));
  };
}

/** Where a tag has picked one variant of a union, what the others would have needed only misleads. */
function withoutOtherVariants(errors: ErrorObject[]): ErrorObject[] {
  const isWithin = (path: string, outer: string) => `${path}/`.startsWith(`${outer}/`);
  return errors
    .filter(({ keyword }) => keyword === 'oneOf' || keyword === 'anyOf')
    .reduce((kept, union) => {
      const inside = kept.filter((error) => error !== union && isWithin(error.instancePath, union.instancePath));
      const others = inside.flatMap(({ schemaPath, instancePath }) => {
        const [, variant, tag] = /^(.+)\/properties(\/[^/]+)\/const$/.exec(schemaPath) ?? [];
        const isVariant = variant && !isWithin(union.schemaPath, variant);
        return isVariant && instancePath === `${union.instancePath}${tag ?? ''}` ? [variant] : [];
      });
      const noise = new Set(inside.filter(({ schemaPath }) => others.some((other) => isWithin(schemaPath, other))));
      if (noise.size === 0 || noise.size === inside.length) return kept;
      return kept.filter((error) => error !== union && !noise.has(error));
    }, errors);
}

function describe({ instancePath, keyword, params, message = 'is not valid' }: ErrorObject, faults: Faults): string {
  const path: Path = instancePath
    .split('/')
    .slice(1)
    .map((step) => (/^\d+$/.test(step) ? Number(step) : step.replaceAll('~1', '/').replaceAll('~0', '~')));
  const under = (key: unknown) => faults.name([...path, String(key)]);
  switch (keyword) {
    case 'required':
      return `${under(params.missingProperty)} is required`;
    case 'additionalProperties':
    case 'unevaluatedProperties':
      return `${under(params.additionalProperty ?? params.unevaluatedProperty)} is not a known field`;
    case 'enum':
      return `${faults.name(path)} ${oneOf(params.allowedValues as unknown[])}`;
    case 'const':
      return `${faults.name(path)} must be ${JSON.stringify(params.allowedValue)}`;
    case 'type':
      return `${faults.name(path)} must be ${[params.type as string].flat().map(withArticle).join(' or ')}`;
    default:
      return `${faults.name(path)} ${message}`;
  }
}

function withArticle(type: string): string {
  return type === 'null' ? type : `${/^[aio]/.test(type) ? 'an' : 'a'} ${type}`;
}

function countValues(data: unknown): number {
  if (typeof data !== 'object' || data === null) return 1;
  return Object.values(data).reduce<number>((count, child) => count + countValues(child), 1);
}
