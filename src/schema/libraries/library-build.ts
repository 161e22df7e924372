// With transformer-metadata.ts, the only file that reads class-transformer's private parts.
import type { ClassTransformOptions, TargetMap, TransformationType } from 'class-transformer';
import { ToolError } from '../../api/errors.js';
import type { Class } from '../../api/schema-source.js';
import { copyData } from '../values/data.js';
import type { Faults, Path } from '../values/faults.js';
import type { Groups } from '../groups.js';
import { lazyModule } from '../load.js';
import type { Model } from '../class/model.js';
import { admits, expectation } from '../values/shape.js';
import { WAY } from './transformer-metadata.js';

interface Executor {
  transform: (source: unknown, value: unknown, type: unknown, ...others: unknown[]) => unknown;
  applyCustomTransformations: (value: unknown, type: Class, property: string, data: object, way: number) => unknown;
}

const executorModule = lazyModule<{
  TransformOperationExecutor: new (way: TransformationType, options: ClassTransformOptions) => Executor;
}>('class-transformer/cjs/TransformOperationExecutor.js');

/** Builds input with class-transformer. */
export function libraryBuild(
  root: Model,
  models: readonly Model[],
  groups: Groups,
): (data: unknown, faults: Faults) => unknown {
  const options = { exposeUnsetFields: false, groups: groups?.slice(), targetMaps: models.flatMap(datesWithoutType) };
  const fieldsByClass = new Map(models.map(({ type, fields }) => [type, fields]));

  return (normalised, faults) => {
    // The library deletes discriminators from what it is given.
    const data = copyData(normalised);
    const executor = new (executorModule().TransformOperationExecutor)(WAY.input, options);
    const { transform, applyCustomTransformations } = executor;

    // Free-form data passes untouched: the library is quadratic in its keys, and trips over one named "constructor".
    executor.transform = (source, value, type, ...others) =>
      type === undefined || type === Object ? value : transform.call(executor, source, value, type, ...others);

    executor.applyCustomTransformations = (value, type, property, owner, way) => {
      const field = fieldsByClass.get(type)?.find((candidate) => candidate.property === property);
      if (!field?.transformed) return value;
      // A value of the wrong kind was let through only so that the transform could convert it.
      const misfits = field.shape.lenient && value !== undefined && !admits(field.shape, value);
      try {
        const result = applyCustomTransformations.call(executor, value, type, property, owner, way);
        if (!misfits || result !== value) return result;
      } catch (error) {
        if (!misfits || error instanceof ToolError) throw error;
      }
      const path = [...(pathTo(owner, data) ?? []), field.key];
      faults.reject(path, expectation(field.shape));
      if (faults.full) throw faults.toError();
      return undefined;
    };
    return executor.transform(undefined, data, root.type);
  };
}

/** JSON has no dates, so a date field is converted even without `@Type(() => Date)`. */
function datesWithoutType({ type, fields }: Model): TargetMap[] {
  const dates = fields.filter(
    ({ shape, target, transformed }) => (shape.items ?? shape).date && !target && !transformed,
  );
  if (dates.length === 0) return [];
  return [{ target: type, properties: Object.fromEntries(dates.map(({ property }) => [property, Date])) }];
}

function pathTo(wanted: object, data: unknown): Path | undefined {
  if (data === wanted) return [];
  if (typeof data !== 'object' || data === null) return undefined;
  for (const [step, child] of Array.isArray(data) ? data.entries() : Object.entries(data)) {
    const rest = pathTo(wanted, child);
    if (rest) return [step, ...rest];
  }
  return undefined;
}
