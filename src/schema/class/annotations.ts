import { BootError } from '../../api/boot-error.js';
import type { Class, JsonSchema } from '../../api/schema-source.js';
import { lineageOf } from './lineage.js';
import { addCondition, Condition } from '../libraries/validator-metadata.js';

/** The keywords that `@Describe` gave to each field of a class, and under `undefined` to the class itself. */
export type Descriptions = Map<string | undefined, JsonSchema>;

const DESCRIPTIONS = Symbol('ferrule.descriptions');

type Described = Class & { [DESCRIPTIONS]?: Descriptions };

/** Describes a field or a class to the model. Further keywords, such as `examples`, are listed as they are given. */
export function Describe(text: string, extraKeywords?: JsonSchema): (target: object, property?: string) => void {
  return (target, property) => {
    refuseStandardCall('Describe', property);
    const type = (property === undefined ? target : target.constructor) as Class;
    addDescription(type, property, { description: text, ...extraKeywords });
  };
}

/** Lets a field be null, and skips its other rules when it is. The field stays required unless it is optional too. */
export function Nullable(): (target: object, property: string) => void {
  return (target, property) => {
    refuseStandardCall('Nullable', property);
    addCondition(target.constructor, property, Condition.nullable, (value) => value !== null);
  };
}

/** Records keywords for a field, or for the class itself. */
export function addDescription(type: Described, property: string | undefined, keywords: JsonSchema): void {
  const own = ownDescriptions(type) ?? (new Map() as Descriptions);
  own.set(property, { ...own.get(property), ...keywords });
  Object.defineProperty(type, DESCRIPTIONS, { value: own });
}

/** A class's descriptions, own and inherited. */
export function descriptionsOf(type: Class): Descriptions {
  const merged: Descriptions = new Map();
  for (const ancestor of lineageOf(type)) {
    ownDescriptions(ancestor)?.forEach((keywords, key) => merged.set(key, { ...merged.get(key), ...keywords }));
  }
  return merged;
}

function ownDescriptions(type: Described): Descriptions | undefined {
  return Object.hasOwn(type, DESCRIPTIONS) ? type[DESCRIPTIONS] : undefined;
}

/** A standard (TC39) decorator gets a context object where a legacy one gets a name. */
function refuseStandardCall(decorator: string, second: unknown): void {
  if (typeof second !== 'object') return;
  const message =
    `@${decorator} was compiled as a standard decorator. ` +
    'Set experimentalDecorators and emitDecoratorMetadata to true in tsconfig.json.';
  throw new BootError([{ code: 'STANDARD_DECORATORS', where: String((second as { name: unknown }).name), message }]);
}
