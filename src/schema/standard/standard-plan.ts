import type { StandardSchemaV1 } from '@modelcontextprotocol/server';
import type { JsonSchema } from '../../api/schema-source.js';
import { andThen } from '../../util/awaitable.js';
import type { JsonObject } from '../../util/json.js';
import { once } from '../../util/once.js';
import { shapeOfSchema } from '../json-schema/schema-shape.js';
import type { Plan, PlanOptions } from '../plan.js';
import { cut } from '../values/cut.js';
import { copyData, put } from '../values/data.js';
import { type Direction, Faults, type Path } from '../values/faults.js';
import { normalise } from '../values/normalise.js';

type Converter = Record<Direction, (options: { target: string; libraryOptions?: object }) => JsonSchema>;

interface ZodNode {
  zodSchema: { _zod: { def: { type: string; coerce?: boolean } } };
  jsonSchema: JsonSchema;
}

/** Whether a source follows Standard Schema. Some libraries' schemas are functions. */
export function isStandardSchema(source: unknown): source is StandardSchemaV1 {
  return Object(source) === source && '~standard' in (source as object);
}

/** The plan for a Standard Schema. Throws if it has no JSON Schema. */
export function standardPlan(source: StandardSchemaV1, direction: Direction, options: PlanOptions): Plan {
  const standard = source['~standard'];
  const jsonSchema = describe(standard, direction);
  const shape = once(() => shapeOfSchema(jsonSchema, { lenient: true, defaults: false }));

  const checkInput = (raw: unknown) => {
    const faults = new Faults('input');
    const data = copyData(normalise(raw, shape(), options, faults));
    return andThen(standard.validate(data), (verdict) => valueOf(verdict, faults));
  };

  const checkOutput = (result: unknown) => {
    const faults = new Faults('output');
    const toData = (value: unknown) => cut(value, shape(), faults);
    // The schema may describe the result as it is, as it will be sent, or some fields each way.
    const asSent = () => {
      const data = toData(result);
      return andThen(standard.validate(data), (verdict) => {
        const restored = verdict.issues?.filter((issue) => restore(pathOf(issue), result, data));
        return restored?.length ? standard.validate(data) : verdict;
      });
    };
    const verdict = andThen(standard.validate(result), (asItIs) => (asItIs.issues ? asSent() : asItIs));
    return andThen(verdict, (last) => toData(valueOf(last, faults)));
  };

  return { jsonSchema, validators: [], run: direction === 'input' ? checkInput : checkOutput };
}

function valueOf(verdict: StandardSchemaV1.Result<unknown>, faults: Faults): unknown {
  if (!verdict.issues) {
    faults.check();
    return verdict.value;
  }
  for (const issue of verdict.issues) {
    if (faults.full) break;
    faults.add(`${faults.name(pathOf(issue))}: ${issue.message}`);
  }
  throw faults.toError();
}

function pathOf({ path = [] }: StandardSchemaV1.Issue): Path {
  const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
  return keys.map((key) => (typeof key === 'number' ? key : String(key)));
}

/** Puts a result's Date or bigint back in place of its JSON form. False if the path leads to neither. */
function restore([step, ...rest]: Path, result: unknown, data: unknown): boolean {
  if (step === undefined || typeof data !== 'object' || data === null || !Object.hasOwn(data, step)) return false;
  const original = (result as JsonObject | undefined)?.[step];
  if (rest.length > 0) return restore(rest, original, (data as JsonObject)[step]);
  const isNative = original instanceof Date || typeof original === 'bigint';
  if (isNative) put(data as JsonObject, String(step), original);
  return isNative;
}

function describe(standard: StandardSchemaV1['~standard'], direction: Direction): JsonSchema {
  const { vendor, jsonSchema: converter } = standard as typeof standard & { jsonSchema?: Converter };
  if (!converter) {
    const fix =
      vendor === 'valibot'
        ? 'wrap it in toStandardJsonSchema() from @valibot/to-json-schema'
        : 'use a version that implements Standard JSON Schema, such as zod 4.2 or later, and not zod/mini';
    throw new Error(`this ${vendor} schema gives no JSON Schema; ${fix}`);
  }
  const libraryOptions = vendor === 'zod' ? zodOptions(direction) : undefined;
  // 2020-12 is MCP's default, and older clients fail on a marker that they do not know.
  const { $schema: _, ...schema } = converter[direction]({ target: 'draft-2020-12', libraryOptions });
  return schema;
}

/** zod will not describe dates and bigints, though both cross the wire as strings. */
function zodOptions(direction: Direction): object {
  return {
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }: ZodNode) {
      const { type, coerce } = zodSchema._zod.def;
      if (direction === 'input' && !coerce && ['date', 'bigint', 'map', 'set'].includes(type)) {
        throw new Error(`JSON input can never be a z.${type}(); use z.coerce or a JSON type`);
      }
      if (type === 'date') Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
      if (type === 'bigint') Object.assign(jsonSchema, { type: 'string', pattern: '^-?[0-9]+$' });
    },
  };
}
