import type { OutputSource, SchemaSource } from '../api/schema-source.js';
import { messageOf } from '../common/errors.js';
import { isObject } from '../util/json.js';
import { classInput, classOutput } from './class/class-plan.js';
import type { Direction } from './values/faults.js';
import { jsonSchemaPlan } from './json-schema/json-schema-plan.js';
import { isDescribable } from './class/lineage.js';
import { refuseGroups } from './groups.js';
import type { Plan, PlanOptions } from './plan.js';
import { isStandardSchema, standardPlan } from './standard/standard-plan.js';

/** How to list, repair and check the input that a source describes. Its mistakes go into `options.problems`. */
export function compileInput(source: SchemaSource, options: PlanOptions): Plan {
  if (isClass(source)) return classInput(source, options);
  refuseGroups(options);
  return schemaPlan(source, 'input', options);
}

/** How to list, cut and check the output that a source describes. Its mistakes go into `options.problems`. */
export function compileOutput(source: OutputSource, options: PlanOptions): Plan {
  if (isClass(source)) return classOutput(source, false, options);
  const item: unknown = Array.isArray(source) && source.length === 1 ? source[0] : undefined;
  return isClass(item) ? classOutput(item, true, options) : schemaPlan(source, 'output', options);
}

function isClass(source: unknown): source is new () => object {
  return isDescribable(source) && !isStandardSchema(source);
}

function schemaPlan(source: unknown, direction: Direction, options: PlanOptions): Plan {
  const { problems, where } = options;
  try {
    const plan = planFor(source, direction, options);
    if (direction === 'input' && plan.jsonSchema.type !== 'object') {
      const message = 'The root of its input is not of type "object". Put the value or the union in a field of one.';
      problems.add('INPUT_NOT_OBJECT', where, message);
    }
    return plan;
  } catch (error) {
    problems.add('BAD_SCHEMA', where, `Its ${direction} cannot be used: ${messageOf(error)}.`);
    // Boot goes on with this stand-in, to find the other mistakes.
    return { jsonSchema: { type: 'object', properties: {} }, validators: [], run: () => problems.check() };
  }
}

function planFor(source: unknown, direction: Direction, options: PlanOptions): Plan {
  if (isStandardSchema(source)) return standardPlan(source, direction, options);
  if (isObject(source) && !Object.values(source).some(isStandardSchema))
    return jsonSchemaPlan(source, direction, options);
  const list = direction === 'output' ? ' [Class],' : '';
  throw new Error(`give a class,${list} a JSON Schema, or one Standard Schema such as z.object({ … })`);
}
