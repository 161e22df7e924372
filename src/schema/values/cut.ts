import { messageOf } from '../../common/errors.js';
import { checkReadable, jsonForm, type Sender } from '../../common/json-form.js';
import { bytesOf } from '../../util/base64.js';
import { isoDate } from '../../util/iso-date.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { isPlain, put } from './data.js';
import type { Faults } from './faults.js';
import { isModel } from '../class/model.js';
import { isDateTime } from './repairs.js';
import {
  admitsNumber,
  ANY,
  expectation,
  FREE_FORM,
  isRecord,
  type ObjectShape,
  oneOf,
  type Shape,
  type Slot,
  type Union,
} from './shape.js';

/** Deep enough for any real result, and shallow enough to catch a cycle before the stack overflows. */
const MAX_DEPTH = 256;

/** Gives the fields of an instance in a free-form place. `json` is what its `toJSON` gave, or itself. */
type PresentInstance = (instance: object, json: JsonObject) => JsonObject;

/** Turns a method's result into JSON data that has only the declared fields. What does not fit goes into `faults`. */
export function cut(
  result: unknown,
  shape: Shape,
  faults: Faults,
  sender: Sender,
  presentInstance?: PresentInstance,
): unknown {
  return new Cutter(faults, sender, presentInstance).value(result, shape);
}

class Cutter {
  readonly #path: (string | number)[] = [];

  constructor(
    private readonly faults: Faults,
    private readonly sender: Sender,
    private readonly presentInstance: PresentInstance | undefined,
  ) {}

  value(value: unknown, shape: Shape): unknown {
    if (shape.values && !shape.lenient && isScalar(value) && !shape.values.includes(value))
      return this.#misfit(value, shape);
    if (typeof value === 'string' && (shape.string || (shape.date && isDateTime(value)))) return value;
    if (typeof value === 'number' && admitsNumber(shape, value)) return value;
    if (typeof value === 'boolean' && shape.boolean) return value;
    if (typeof value === 'bigint') return this.value(fromBigint(value, shape), shape);
    if (value == null && shape.null) return null;
    if (shape.lone && value != null && !isList(value)) return this.#lone(value, shape, shape.items as Shape);
    if (typeof value !== 'object' || value === null) return this.#misfit(value, shape);
    // Text that we write ourselves need not be read again to see that it is a date.
    const date = shape.date && !shape.values && isoDate(value);
    if (date) return date;

    if (this.#path.length >= MAX_DEPTH) {
      this.faults.reject(this.#path.slice(0, 4), `holds a cycle, or is nested deeper than ${MAX_DEPTH} levels`);
      throw this.faults.toError();
    }
    // Declared fields are read from the entity itself, since its own JSON may lack its getters.
    const declared = shape.union !== undefined || (shape.object !== undefined && !shape.object.rest);
    if (declared && (value.constructor === Object || this.#hasFields(value))) return this.#container(value, shape);
    const json = this.#reading(() => jsonForm(value, this.sender));
    if (typeof json !== 'object' || json === null) return this.value(json, shape);
    const isInstance = (json !== value || !isPlain(value)) && !Array.isArray(json);
    return this.#container((isInstance ? this.presentInstance?.(value, json as JsonObject) : undefined) ?? json, shape);
  }

  /** Whether an object's content is in its fields, as that of a date, bytes or an error is not. */
  #hasFields(value: object): boolean {
    this.#reading(() => checkReadable(value));
    return !(value instanceof Date || value instanceof Error || bytesOf(value));
  }

  #reading<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      this.faults.reject(this.#path, `could not be read: ${messageOf(error)}`);
      throw this.faults.toError();
    }
  }

  #lone(value: unknown, shape: Shape, items: Shape): unknown {
    if (isObject(value) && isRecord(value, shape)) return this.#object(value, { ...FREE_FORM, rest: items }, false);
    return shape.lone === 'item' ? this.value(value, items) : [this.value(value, items)];
  }

  #container(value: object, shape: Shape): unknown {
    if (isList(value)) {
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
    if (fitsAsItIs(value, shape)) return value;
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

  #object(object: JsonObject, { slots, rest, slotsFor }: ObjectShape, lenient: boolean): JsonObject {
    const result: JsonObject = {};
    for (const slot of slotsFor?.(object) ?? slots.values()) {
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
      const value = present ? present(object) : object[property];
      return typeof value === 'function' ? undefined : value;
    } catch (error) {
      this.faults.reject([...this.#path, key], `could not be read: ${messageOf(error)}`);
      throw this.faults.toError();
    }
  }
}

/** Most values are plain scalars, which need no path. */
function fitsAsItIs(value: unknown, shape: Shape): boolean {
  if (shape.values) return false;
  return typeof value === 'string' ? shape.string : typeof value === 'number' && admitsNumber(shape, value);
}

function isScalar(value: unknown): boolean {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
}

function isList(value: unknown): value is unknown[] | Set<unknown> {
  return Array.isArray(value) || value instanceof Set;
}

function fromBigint(value: bigint, shape: Shape): string | number {
  return !shape.string && Number.isSafeInteger(Number(value)) ? Number(value) : value.toString();
}
