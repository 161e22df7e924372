import { InvalidInput } from '../../common/errors.js';
import type { JsonObject } from '../../util/json.js';
import { copyData, put } from './data.js';
import type { Faults } from './faults.js';
import type { PlanOptions } from '../plan.js';
import { intendedKey, isDateTime, memberSpelt, readText } from './repairs.js';
import { admitsNumber, ANY, expectation, type ObjectShape, oneOf, type Shape, type Union } from './shape.js';

type Settings = Pick<PlanOptions, 'strict' | 'maxDepth'>;

/**
 * The first step for input: checks shapes and depth, and repairs what has one reading. What does not fit goes into
 * `faults` and is left out. Only the parts that change are copied, and the raw value is never written to.
 */
export function normalise(raw: unknown, shape: Shape, settings: Settings, faults: Faults): unknown {
  return new Normaliser(settings, faults).value(raw ?? {}, shape);
}

class Normaliser {
  readonly #path: (string | number)[] = [];

  constructor(
    private readonly settings: Settings,
    private readonly faults: Faults,
  ) {}

  value(value: unknown, shape: Shape): unknown {
    if (typeof value === 'string') return shape.string && !shape.values ? value : this.#text(value, shape);
    if (typeof value === 'number' && admitsNumber(shape, value)) return value;
    if (typeof value === 'boolean' && shape.boolean) return value;
    if (value === null && shape.null) return value;
    if (typeof value !== 'object' || value === null) return this.#misfit(value, shape);

    if (this.#path.length >= this.settings.maxDepth) {
      throw new InvalidInput(`Invalid input: nested deeper than ${this.settings.maxDepth} levels (limits.inputDepth)`);
    }
    if (Array.isArray(value)) return shape.items ? this.#array(value, shape, shape.items) : this.#misfit(value, shape);
    if (shape.object) return this.#object(value as JsonObject, shape.object, shape.lenient);
    if (shape.union) return this.#variant(value as JsonObject, shape.union, shape.lenient);
    return this.#misfit(value, shape);
  }

  #child(step: string | number, value: unknown, shape: Shape): unknown {
    // Most values are plain scalars, which need no path.
    if (typeof value === 'string' && shape.string && !shape.values) return value;
    if (typeof value === 'number' && admitsNumber(shape, value)) return value;
    this.#path.push(step);
    const result = this.value(value, shape);
    this.#path.pop();
    return result;
  }

  #text(text: string, shape: Shape): unknown {
    if (shape.values?.includes(text) || (shape.date && isDateTime(text))) return text;
    if (!this.settings.strict) {
      const member = shape.values && memberSpelt(text, shape.values);
      if (member !== undefined) return member;
      const reading = shape.string ? undefined : readText(text, shape);
      if (reading !== undefined) return this.value(reading, shape);
    }
    return shape.string ? text : this.#misfit(text, shape);
  }

  #misfit(value: unknown, shape: Shape): unknown {
    if (shape.lenient) return this.value(value, ANY);
    this.faults.reject(this.#path, expectation(shape));
    return undefined;
  }

  #array(array: unknown[], { leadingItems }: Shape, items: Shape): unknown[] {
    let result = array;
    for (let index = 0; index < array.length; index++) {
      const item = this.#child(index, array[index], leadingItems?.[index] ?? items);
      if (item === array[index]) continue;
      if (result === array) result = array.slice();
      result[index] = item;
    }
    return result;
  }

  #variant(object: JsonObject, { tag, variants }: Union, lenient: boolean): unknown {
    let name = object[tag];
    if (typeof name === 'string' && !variants.has(name) && !this.settings.strict) {
      name = memberSpelt(name, variants.keys());
    }
    const variant = variants.get(name);
    if (variant) return this.#object(object, variant, lenient);
    if (lenient) return this.value(object, ANY);
    this.faults.reject(this.#path, `needs "${tag}", which ${oneOf(variants.keys())}`);
    return undefined;
  }

  #object(object: JsonObject, shape: ObjectShape, lenient: boolean): JsonObject {
    let copy: JsonObject | undefined;
    let filled = 0;
    for (const key in object) {
      const sent = object[key];
      const slot = shape.slots.find(key, filled);
      let kept: unknown;
      if (slot) {
        const absent = sent === undefined || (sent === null && !slot.required && this.#nullIsAbsent(slot.shape));
        if (!absent) {
          kept = this.#child(key, sent, slot.shape);
          filled++;
        }
      } else if (sent !== undefined) {
        kept = this.#child(key, sent, shape.rest ?? ANY);
        if (!shape.rest) {
          kept = undefined;
          this.#unknownKey(key, shape, object);
        }
      }
      if (kept !== sent || kept === undefined) copy ??= copyBefore(object, key);
      if (copy && kept !== undefined) put(copy, key, kept);
    }
    return filled === shape.slots.size ? (copy ?? object) : this.#fillGaps(copy ?? object, shape, lenient);
  }

  #nullIsAbsent(shape: Shape): boolean {
    return !shape.null && !this.settings.strict;
  }

  #unknownKey(key: string, shape: ObjectShape, object: JsonObject): void {
    if (this.faults.full) return;
    const intended = intendedKey(key, shape, object);
    if (intended === undefined && !this.settings.strict) return;
    const advice = intended === undefined ? '' : `: did you mean ${intended}?`;
    this.faults.reject([...this.#path, key], `is not a known field${advice}`);
  }

  #fillGaps(object: JsonObject, { slots }: ObjectShape, lenient: boolean): JsonObject {
    for (const { key, required, fallback } of slots.values()) {
      if ((!required && fallback === undefined) || Object.hasOwn(object, key)) continue;
      if (!required) object = { ...object, [key]: copyData(fallback) };
      else if (!lenient && !this.faults.full && !this.faults.covers([...this.#path, key])) {
        this.faults.reject([...this.#path, key], 'is required');
      }
    }
    return object;
  }
}

function copyBefore(object: JsonObject, end: string): JsonObject {
  const copy: JsonObject = {};
  for (const key in object) {
    if (key === end) break;
    put(copy, key, object[key]);
  }
  return copy;
}
