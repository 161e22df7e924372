import type { JsonObject } from '../../util/json.js';
import { copyData, define } from '../values/data.js';
import type { Direction } from '../values/faults.js';
import { KeyMap } from '../values/key-map.js';
import { type Field, isModel, type Model } from './model.js';
import { ANY, type Shape } from '../values/shape.js';

/** Turns normalised data into what an instance holds. */
export type Build = (data: unknown) => unknown;

interface Step {
  key: string;
  property: string;
  /** Unset where the value is taken as it is. */
  build: Build | undefined;
  accessor: boolean;
}

const PRIMITIVE_TYPES: unknown[] = [String, Number, Boolean];

/** Whether closures can build a class's input exactly as class-transformer would. */
export function canBuild({ fields }: Model): boolean {
  return fields.every(
    ({ transformed, accessor, collection, initial }) =>
      !transformed && !accessor && !collection && typeof initial !== 'function',
  );
}

/** Closures that build instances. For output, they build the instance that the rules check. */
export function compileBuild(root: Shape, direction: Direction): Build {
  const builders = new Map<Model, Build>();

  function forShape(shape: Shape, field?: Field): Build | undefined {
    const { items, object, union } = shape;
    if (shape === ANY) return copyData;
    if (shape.date) return (text) => new Date(text as string);
    if (union && [...union.variants.values()].every(isModel)) {
      const variants = new Map([...union.variants].map(([name, model]) => [name, forModel(model as Model)]));
      return (data) => variants.get((data as JsonObject)[union.tag])?.(data);
    }
    if (object && isModel(object)) return forModel(object);
    if (object?.rest && field?.collection) {
      const build = forItem(object.rest, field);
      return (data) => new Map(Object.entries(data as JsonObject).map(([key, value]) => [key, build(value)]));
    }
    if (object ?? union) return copyData;
    if (!items) return PRIMITIVE_TYPES.includes(field?.target) ? (field?.target as Build) : undefined;
    const build = forItem(items, field && { ...field, collection: undefined });
    const buildList = (data: unknown) => (Array.isArray(data) ? data.map(build) : data);
    return field?.collection ? (data) => new Set(buildList(data) as unknown[]) : buildList;
  }

  function forItem(shape: Shape, field: Field | undefined): Build {
    const build = forShape(shape, field);
    // An item that was rejected leaves a gap.
    return (item) => (build && item != null ? build(item) : item);
  }

  function forModel(model: Model): Build {
    const known = builders.get(model);
    if (known) return known;
    const { type } = model;
    const builder: Build = (data) => {
      const instance = new type() as JsonObject;
      let position = 0;
      for (const key in data as JsonObject) {
        const step = steps.find(key, position++);
        const given = (data as JsonObject)[key];
        if (!step || given === undefined) continue;
        const value = step.build && given !== null ? step.build(given) : given;
        if (step.accessor) define(instance, step.property, value);
        else instance[step.property] = value;
      }
      return instance;
    };
    // It is recorded before its steps are made, since a class may contain itself.
    builders.set(model, builder);
    const steps = stepsOf(model);
    return builder;
  }

  function stepsOf({ fields, tag }: Model): KeyMap<Step> {
    const steps = new KeyMap<Step>();
    if (tag) steps.set(tag.key, { key: tag.key, property: tag.key, build: undefined, accessor: false });
    for (const field of fields) {
      const { key, property, shape, accessor } = field;
      steps.set(key, { key, property, build: forShape(shape, field), accessor });
    }
    if (tag && !tag.kept && direction === 'input') steps.delete(tag.key);
    return steps;
  }

  return forItem(root, undefined);
}
