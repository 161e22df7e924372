import { messageOf } from '../../common/errors.js';
import type { JsonObject } from '../../util/json.js';
import { put } from './data.js';
import type { Faults } from './faults.js';
import { isModel } from '../class/model.js';
import { isDateTime } from './repairs.js';
import { admitsNumber, ANY, expectation, type ObjectShape, oneOf, type Shape, type Slot, type Union } from './shape.js';

/** Deep enough for any real result, and shallow enough to catch a cycle before the stack overflows. */
const MAX_DEPTH = 256;

/** Turns a method's result into JSON data that has only the declared fields. What does not fit goes into `faults`. */
export function cut(result: unknown, shape: Shape, faults: Faults): unknown {
  return new Cutter(faults).value(result, shape);
}

class Cutter {
  readonly #path: (string | number)[] = [];

  constructor(private readonly faults: Faults) {}

  value(value: unknown, shape: Shape): unknown {
    if (typeof value === 'string' && (shape.string || (shape.date && isDateTime(value)))) return value;
    if (typeof value === 'number' && admitsNumber(shape, value)) return value;
    if (typeof value === 'boolean' && shape.boolean) return value;
    if (typeof value === 'bigint') return this.value(fromBigint(value, shape), shape);
    if (value == null && shape.null) return null;
    if (typeof value !== 'object' || value === null) return this.#misfit(value, shape);

    if (this.#path.length >= MAX_DEPTH) {
      this.faults.reject(this.#path.slice(0, 4), `holds a cycle, or is nested deeper than ${MAX_DEPTH} levels`);
      throw this.faults.toError();
    }
    // Declared fields are read from the entity itself, since its own JSON may lack its getters.
    const declared = shape.union !== undefined || (shape.object !== undefined && !shape.object.rest);
    if (!hasJsonForm(value) || (declared && !(value instanceof Date))) return this.#container(value, shape);
    const json = value.toJSON();
    return typeof json === 'object' && json !== null ? this.#container(json, shape) : this.value(json, shape);
  }

  #container(value: object, shape: Shape): unknown {
    if (Array.isArray(value) || value instanceof Set) {
      const { items, leadingItems } = shape;
      if (!items) return this.#misfit(value, shape);
      const cutItems: unknown[] = [];
      for (const item of value)
        cutItems.push(this.#child(cutItems.length, item, leadingItems?.[cutItems.length] ?? items));
      return cutItems;
    }
    const object = (value instanceof Map ? Object.fromEntries(value) : value) as JsonObject;
    if (shape.object) return this.#object(object, shape.object, shape.lenient);
    return shape.union ? this.#variant(object, shape.union, shape.lenient) : this.#misfit(value, shape);
  }

  #child(step: string | number, value: unknown, shape: Shape): unknown {
    this.#path.push(step);
    const result = this.value(value, shape);
    this.#path.pop();
    return result;
  }

  #misfit(value: unknown, shape: Shape): unknown {
    // NaN and functions in free-form data, which JSON writes as null.
    if (shape === ANY) return null;
    if (shape.lenient) return this.value(value, ANY);
    this.faults.reject(this.#path, expectation(shape));
    return undefined;
  }

  #variant(object: JsonObject, { tag, variants }: Union, lenient: boolean): unknown {
    // class-transformer takes the tag off an instance, whose class then tells the variant.
    const name =
      object[tag] ?? [...variants].find(([, variant]) => isModel(variant) && variant.type === object.constructor)?.[0];
    const variant = variants.get(name);
    if (variant) return this.#object(object, variant, lenient);
    if (lenient) return this.value(object, ANY);
    this.faults.reject(this.#path, `needs "${tag}", which ${oneOf(variants.keys())}`);
    return undefined;
  }

  #object(object: JsonObject, { slots, rest }: ObjectShape, lenient: boolean): JsonObject {
    const result: JsonObject = {};
    for (const slot of slots.values()) {
      const value = this.#read(object, slot);
      if (value === undefined || (value === null && !slot.shape.null && !slot.required)) {
        if (slot.required && !lenient) this.faults.reject([...this.#path, slot.key], 'is required');
      } else {
        put(result, slot.key, this.#child(slot.key, value, slot.shape));
      }
    }
    if (!rest) return result;
    for (const key of Object.keys(object)) {
      const value = object[key];
      if (slots.has(key) || value === undefined || typeof value === 'function') continue;
      put(result, key, this.#child(key, value, rest));
    }
    return result;
  }

  #read(object: JsonObject, { key, property, present }: Slot): unknown {
    try {
      const value = present ? present(object[property], object) : object[property];
      return typeof value === 'function' ? undefined : value;
    } catch (error) {
      this.faults.reject([...this.#path, key], `could not be read: ${messageOf(error)}`);
      throw this.faults.toError();
    }
  }
}

function hasJsonForm(value: object): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === 'function';
}

function fromBigint(value: bigint, shape: Shape): string | number {
  return !shape.string && Number.isSafeInteger(Number(value)) ? Number(value) : value.toString();
}
