import type { Class, JsonSchema } from '../../api/schema-source.js';
import type { ObjectShape, Slot } from '../values/shape.js';
import type { Rule } from '../libraries/validator-metadata.js';

/** All that boot learns about a class. A request does no reflection. */
export interface Model extends ObjectShape {
  type: Class;
  fields: Field[];
  /** From `@Describe` on the class. */
  keywords: JsonSchema | undefined;
  /** Set where the class is read as one variant of a union. */
  tag: Tag | undefined;
}

/** What marks one variant of a union. */
export interface Tag {
  key: string;
  name: string;
  /** Whether the instance gets the tag too. */
  kept: boolean;
}

/** One declared field. */
export interface Field extends Slot {
  rules: Rule[];
  /** From `@Describe`. */
  keywords: JsonSchema | undefined;
  /** What the constructor sets, unless that cannot stand as input. */
  initial: unknown;
  /** What `@Type` names. */
  target: unknown;
  /** What holds its items in an instance, where that is not an array. */
  collection: SetConstructor | MapConstructor | undefined;
  /** Whether a `@Transform` applies. */
  transformed: boolean;
  /** Whether it is a getter or a setter. */
  accessor: boolean;
}

/** Whether an object's shape was read from a class. */
export function isModel(shape: ObjectShape): shape is Model {
  return 'type' in shape;
}
