// A tool's input: one object, with an operation's parameters and the fields of its body.
import type { JsonSchema } from '../../index.js';
import { type Body, bodyOf } from './body.js';
import { Unservable } from './faults.js';
import { cookieNames, isHeaderName, mayBeArgument, type OwnHeaders } from './headers.js';
import { isObject, type Json, listOf, objectOf, own, textOf } from './json.js';
import { addNote } from './keywords.js';
import { isJson } from './media-types.js';
import type { Signature } from './operations.js';
import type { Schemas } from './schemas.js';
import { isPlace, type Place, type Style, styleOf } from './styles.js';

/** One argument of a tool. */
export interface Argument {
  /** Its name in the tool's input, and in the request. */
  key: string;
  name: string;
  place: Place | 'body';
  schema: Json;
  isRequired: boolean;
}

/** An argument that is not part of the body. */
export interface Parameter extends Argument, Style {
  place: Place;
  allowsReserved: boolean;
  /** Whether the whole value is written as JSON. */
  isJson: boolean;
}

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

/** What the app sends by itself, and so does not ask of a model. */
export interface Given {
  /** Unset where they are known only at the call. */
  headers: OwnHeaders | undefined;
  query: ReadonlySet<string>;
}

/** A variable in a path's template. */
export const VARIABLE = /\{([^{}]+)\}/g;

/** Leaves room for a suffix within the 64 characters that providers take. */
const MAX_KEY_LENGTH = 54;

function parameterOf(fields: Json, schemas: Schemas): Parameter {
  const [name, place] = [String(fields.name), String(fields.in)];
  if (!isPlace(place)) throw new Unservable(`${name} is in "${place}", which is no place for a parameter`);
  if (place === 'header' && !isHeaderName(name)) throw new Unservable(`"${name}" cannot be a header's name`);
  const [type = '', media] = Object.entries(objectOf(fields.content))[0] ?? [];
  const schema: Json = { ...schemas.convert(fields.schema ?? objectOf(media).schema ?? { type: 'string' }) };
  const [outer, inner] = [textOf(fields.description), textOf(schema.description)];
  if (outer && !inner?.startsWith(outer)) {
    schema.description = outer;
    if (inner) addNote(schema, inner);
  }
  const isRequired = place === 'path' || fields.required === true;
  const allowsReserved = fields.allowReserved === true;
  return {
    ...styleOf(name, fields, place),
    key: name,
    place,
    schema,
    isRequired,
    allowsReserved,
    isJson: isJson(type),
  };
}

function parametersOf(declared: Json[], path: string, { headers, query }: Given, schemas: Schemas): Parameter[] {
  const variables = new Set([...path.matchAll(VARIABLE)].map(([, name]) => name));
  const undeclared = [...variables].filter((name) => !declared.some((one) => one.in === 'path' && one.name === name));
  const isAsked = ({ in: place, name: given }: Json) => {
    const name = String(given);
    if (place === 'header') return mayBeArgument(name) && !headers?.has(name.toLowerCase());
    if (place === 'cookie') return !cookieNames(headers?.get('cookie')).includes(name);
    return place === 'path' ? variables.has(name) : !query.has(name);
  };
  const all = [...undeclared.map((name) => ({ name, in: 'path' })), ...declared];
  return all.filter(isAsked).map((fields) => parameterOf(fields, schemas));
}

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

/** Works out an operation's input. */
export function inputOf(signature: Signature, path: string, given: Given, schemas: Schemas): Input {
  const parameters = parametersOf(signature.parameters, path, given, schemas);
  const body = signature.body && bodyOf(signature.body, schemas);
  const bodyFields = body ? fieldsOf(body.schema) : [];
  const wholeBody: Argument | undefined =
    body && bodyFields.length === 0
      ? { key: 'body', name: 'body', place: 'body', schema: body.schema, isRequired: body.isRequired }
      : undefined;
  const all = [...parameters, ...(wholeBody ? [wholeBody] : bodyFields)];
  assignKeys(all);

  // The others are checked at the call, when it is known whether there is a body, and what `headers` gives.
  const isAlwaysRequired = ({ isRequired, place }: Argument) =>
    isRequired && (place === 'body' ? body?.isRequired : given.headers || place === 'path' || place === 'query');
  const required = all.filter(isAlwaysRequired).map(({ key }) => key);
  const rest = wholeBody ? undefined : body?.schema.additionalProperties;
  const isOpen = rest === true || isObject(rest);
  const schema: JsonSchema = {
    type: 'object',
    properties: Object.fromEntries(all.map((argument) => [argument.key, argument.schema])),
    ...(required.length > 0 && { required }),
    ...(isOpen && { additionalProperties: rest }),
  };
  const $defs = schemas.definitionsFor(schema);
  return { schema: $defs ? { ...schema, $defs } : schema, parameters, body, wholeBody, bodyFields, isOpen };
}
