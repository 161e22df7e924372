// A tool's input: one object, with an operation's parameters and the fields of its body.
import type { JsonSchema } from '../../index.js';
import { type Body, bodyOf } from './body.js';
import { type Json, listOf, objectOf, own } from './json.js';
import { addNote } from './keywords.js';
import type { Argument, Parameter } from './parameters.js';
import type { Schemas } from './schemas.js';

/** A tool's input, and where each part of it goes. */
export interface Input {
  schema: JsonSchema;
  parameters: Parameter[];
  body: Body | undefined;
  /** The argument that is the whole body, unless the body's fields are arguments themselves. */
  wholeBody: Argument | undefined;
  bodyFields: Argument[];
  /** Whether the arguments that are not declared belong to the body. */
  isOpen: boolean;
}

/** Leaves room for a suffix within the 64 characters that providers take. */
const MAX_KEY_LENGTH = 54;

/** A body's fields, if it is an object whose variants add none. The rules among its fields are left to the API. */
function fieldsOf(schema: Json): Argument[] {
  const properties = objectOf(schema.properties);
  const addsNone = (variant: unknown): boolean => {
    const { properties: more, $ref, anyOf, allOf } = objectOf(variant);
    const isKnown = Object.keys(objectOf(more)).every((name) => Object.hasOwn(properties, name));
    return isKnown && !$ref && [...listOf(anyOf), ...listOf(allOf)].every(addsNone);
  };
  const isPlain = [schema.type].flat().includes('object') && !schema.patternProperties && addsNone(schema);
  if (!isPlain || Object.keys(properties).length === 0) return [];
  const required = new Set(listOf(schema.required).map(String));
  return [...new Set([...Object.keys(properties), ...required])].map((name) => ({
    key: name,
    name,
    place: 'body',
    schema: objectOf(own(properties, name)),
    isRequired: required.has(name),
  }));
}

/** What a body takes beside its declared fields, if anything: by its own word, or else by that of a variant. */
function otherFieldsOf({ additionalProperties, anyOf, allOf }: Json): unknown {
  return additionalProperties ?? [anyOf, allOf].flatMap(listOf).map(objectOf).some(otherFieldsOf);
}

const isKey = (name: string) => /^[\w.-]{1,64}$/.test(name) && name !== '__proto__';

/** Gives each argument a key that providers take, and that no other has. */
function assignKeys(all: Argument[]): void {
  const counts = new Map<string, number>();
  for (const argument of all) {
    if (!isKey(argument.name))
      argument.key = (argument.name.match(/[a-z\d.-]+/gi)?.join('_') ?? 'value').slice(0, MAX_KEY_LENGTH);
    counts.set(argument.key, (counts.get(argument.key) ?? 0) + 1);
  }
  const taken = new Set(counts.keys());
  for (const argument of all.filter(({ key }) => counts.get(key) !== 1)) {
    const wanted = `${argument.key.slice(0, MAX_KEY_LENGTH)}_${argument.place}`;
    argument.key = wanted;
    for (let count = 2; taken.has(argument.key); count++) argument.key = `${wanted}${count}`;
    taken.add(argument.key);
  }
  // The descriptions speak of the real name, and one in another script leaves no trace in the key.
  for (const argument of all.filter(({ name }) => !isKey(name)))
    addNote((argument.schema = { ...argument.schema }), `Sent as ${JSON.stringify(argument.name)}.`);
}

/** Works out an operation's input. `knowsHeaders` is false where the `headers` option is a function. */
export function inputOf(
  parameters: Parameter[],
  declaredBody: Json | undefined,
  schemas: Schemas,
  knowsHeaders: boolean,
): Input {
  const body = declaredBody && bodyOf(declaredBody, schemas);
  const bodyFields = body ? fieldsOf(body.schema) : [];
  const wholeBody: Argument | undefined =
    body && bodyFields.length === 0
      ? { key: 'body', name: 'body', place: 'body', schema: body.schema, isRequired: body.isRequired }
      : undefined;
  const all = [...parameters, ...(wholeBody ? [wholeBody] : bodyFields)];
  assignKeys(all);

  // The others are checked at the call, when it is known whether there is a body, and what `headers` gives.
  const isAlwaysRequired = ({ isRequired, place }: Argument) =>
    isRequired && (place === 'body' ? body?.isRequired : knowsHeaders || place === 'path' || place === 'query');
  const required = all.filter(isAlwaysRequired).map(({ key }) => key);
  const rest = body && !wholeBody && otherFieldsOf(body.schema);
  const isOpen = Boolean(rest);
  const schema: JsonSchema = {
    type: 'object',
    properties: Object.fromEntries(all.map((argument) => [argument.key, argument.schema])),
    ...(required.length > 0 && { required }),
    ...(isOpen && { additionalProperties: rest }),
  };
  const $defs = schemas.definitionsFor(schema);
  return { schema: $defs ? { ...schema, $defs } : schema, parameters, body, wholeBody, bodyFields, isOpen };
}
