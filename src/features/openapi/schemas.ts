// A document's schemas as JSON Schema for a tool's input. References are written out, since some providers refuse them.
import type { Document } from './document.js';
import { Unservable } from './faults.js';
import { flagOf, isObject, type Json, listOf, objectOf, own } from './json.js';
import { isPattern, orNull, ownKeywords } from './keywords.js';
import { merged, READ_ONLY, type Schema, withoutReadOnly } from './merge.js';
import { asBaseOf } from './subtypes.js';

/** A schema that holds more schemas than this stays a reference. Written out, shared parts could double at each level. */
const MAX_INLINE_SIZE = 1000;

const DEFS = '#/$defs/';

/** What is known of one schema of the document. */
interface Entry {
  /** Set if it is listed under `$defs`. */
  name?: string;
  schema?: Schema;
  size: number;
  isOpen: boolean;
  /** How many properties and items deep its conversion began. */
  depth: number;
}

/** Converts the schemas of one document, each of them once. */
export class Schemas {
  readonly #entries = new Map<Json, Entry>();
  readonly #definitions = new Map<string, Json>();
  /** How many schemas the one that is being converted holds so far. */
  #size = 0;
  /** How many properties and items deep the conversion is. */
  #depth = 0;

  constructor(private readonly document: Document) {}

  /** A schema of the document, with its top level written out. */
  convert(node: unknown): Schema {
    return this.#expanded(this.#schema(node));
  }

  /** The `$defs` that a converted schema needs, if any. */
  definitionsFor(schema: Json): Json | undefined {
    if (this.#definitions.size === 0) return undefined;
    const needed = new Map<string, Schema>();
    const parts = new Set<unknown>([schema]);
    for (const part of parts) {
      for (const [key, value] of Object.entries(part ?? {})) {
        const name = key === '$ref' && typeof value === 'string' ? value.slice(DEFS.length) : '';
        const node = this.#definitions.get(name);
        if (node && !needed.has(name)) parts.add(needed.set(name, this.convert(node)).get(name));
        else if (typeof value === 'object') parts.add(value);
      }
    }
    return needed.size > 0 ? Object.fromEntries(needed) : undefined;
  }

  #expanded(schema: Schema): Schema {
    const node = typeof schema.$ref === 'string' && this.#definitions.get(schema.$ref.slice(DEFS.length));
    const entry = node && this.#entries.get(node);
    if (!entry || !entry.schema) return schema;
    const { $ref: _, ...beside } = schema;
    this.#size += entry.size;
    return merged(entry.schema, beside);
  }

  #schema(node: unknown, label = 'Schema'): Schema {
    if (!isObject(node)) return node === false ? { not: {} } : {};
    const entry = this.#entries.get(node) ?? { size: 0, isOpen: false, depth: 0 };
    this.#entries.set(node, entry);
    if (entry.isOpen && entry.depth === this.#depth) throw new Unservable(`its schema ${label} is defined by itself`);
    if (!entry.schema && !entry.isOpen) this.#fill(entry, node);
    const staysApart = entry.name !== undefined || entry.size > MAX_INLINE_SIZE;
    if (entry.schema && !staysApart) {
      this.#size += entry.size;
      return entry.schema;
    }
    this.#size++;
    return { $ref: DEFS + (entry.name ??= this.#define(node, label)), [READ_ONLY]: flagOf(node.readOnly) };
  }

  #fill(entry: Entry, node: Json): void {
    const [size, depth] = [this.#size, this.#depth];
    Object.assign(entry, { isOpen: true, depth });
    this.#size = 1;
    try {
      entry.schema = this.#converted(node);
      entry.size = this.#size;
    } finally {
      entry.isOpen = false;
      [this.#size, this.#depth] = [size, depth];
    }
  }

  #define(node: Json, label: string): string {
    const wanted = label.replace(/\W/g, '_');
    let name = wanted;
    for (let count = 2; this.#definitions.has(name); count++) name = `${wanted}${count}`;
    this.#definitions.set(name, node);
    return name;
  }

  #converted(node: Json): Schema {
    const { $ref, allOf, anyOf, oneOf, description } = node;
    const parts = listOf(allOf).map((part) => this.#schema(asBaseOf(node, part, this.document)));
    // Variants often overlap, so that a sound value would fit two. The API knows which one is meant.
    for (const variants of [anyOf, oneOf].map(listOf))
      if (variants.length > 0) parts.push({ anyOf: variants.map((variant) => this.#schema(variant)) });
    if (typeof $ref === 'string') parts.unshift(this.#schema(this.document.target($ref), $ref.replace(/.*[/#]/, '')));
    // Before 3.1, the rules beside a reference are ignored.
    const isBare = typeof $ref === 'string' && this.document.version !== '3.1';
    const itself = isBare
      ? ownKeywords({ description })
      : withoutReadOnly(Object.assign(ownKeywords(node), this.#children(node)));
    const joins = parts.length + Number('properties' in itself || 'required' in itself) > 1;
    if (Object.keys(itself).length > 0 || parts.length === 0) parts.push(itself);
    let schema = parts.map((part) => (joins ? this.#expanded(part) : part)).reduce(merged);

    if (flagOf(node.nullable ?? node['x-nullable'])) schema = orNull(schema);
    return flagOf(node.readOnly) ? { ...schema, [READ_ONLY]: true } : schema;
  }

  #children(node: Json): Json {
    const { properties, patternProperties, additionalProperties, items, prefixItems, required } = node;
    const named = (fields: [string, unknown][]) =>
      Object.fromEntries(fields.map(([name, field]) => [name, this.#schema(field)]));
    const schema: Json = {};
    this.#depth++;
    if (isObject(properties)) schema.properties = named(Object.entries(properties));
    const patterns = Object.entries(objectOf(patternProperties));
    if (patterns.length > 0) schema.patternProperties = named(patterns.filter(([pattern]) => isPattern(pattern)));
    const isOpen = flagOf(additionalProperties);
    if (isObject(additionalProperties)) schema.additionalProperties = this.#schema(additionalProperties);
    else if (isOpen !== undefined) schema.additionalProperties = isOpen;
    // The fields of its subtypes are declared elsewhere, and must not be dropped as unknown.
    else if (node.discriminator && !node.oneOf && !node.anyOf) schema.additionalProperties = true;
    const leading = listOf(Array.isArray(items) ? items : prefixItems);
    if (leading.length > 0) schema.prefixItems = leading.map((item) => this.#schema(item));
    if (isObject(items) || items === false || node.type === 'array') schema.items = this.#schema(items);
    this.#depth--;

    // No value could fit a schema that requires itself, as a tree's `parent` may.
    const isItself = ({ $ref }: Json) => typeof $ref === 'string' && this.document.target($ref) === node;
    const names = listOf(required).filter(
      (name) => typeof name === 'string' && !isItself(objectOf(own(objectOf(properties), name))),
    );
    if (names.length > 0) schema.required = [...new Set(names)];
    if (node.type === undefined && schema.properties) schema.type = 'object';
    return schema;
  }
}
