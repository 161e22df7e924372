// An operation's parameters as a tool's arguments.
import { Unservable } from './faults.js';
import { cookieNames, isHeaderName, mayBeArgument, type OwnHeaders } from './headers.js';
import { flagOf, type Json, objectOf, textOf } from './json.js';
import { addNote } from './keywords.js';
import { isJson } from './media-types.js';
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

/** A variable in a path's template. */
export const VARIABLE = /\{([^{}]+)\}/g;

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
  const { style, explode } = styleOf(name, fields, place);
  const isRequired = place === 'path' || flagOf(fields.required) === true;
  const allowsReserved = flagOf(fields.allowReserved) === true;
  return { key: name, name, place, schema, isRequired, style, explode, allowsReserved, isJson: isJson(type) };
}

/** Reads the parameters of one document, each of them once, since a large one shares a few among most operations. */
export class Parameters {
  readonly #known = new Map<Json, Parameter>();

  /** `headers` is unset where they are known only at the call. */
  constructor(
    private readonly schemas: Schemas,
    private readonly headers: OwnHeaders | undefined,
  ) {}

  /** Those that a model is asked for: all but what the app sends by itself, in its headers and in `query`. */
  asked(declared: Json[], path: string, query: URLSearchParams): Parameter[] {
    const { headers } = this;
    const variables = new Set(path.match(VARIABLE)?.map((variable) => variable.slice(1, -1)));
    const undeclared = [...variables].filter((name) => !declared.some((one) => one.in === 'path' && one.name === name));
    const isAsked = ({ in: place, name: given }: Json) => {
      const name = String(given);
      if (place === 'header') return mayBeArgument(name) && !headers?.has(name.toLowerCase());
      if (place === 'cookie') return !cookieNames(headers?.get('cookie')).includes(name);
      return place === 'path' ? variables.has(name) : !query.has(name);
    };
    const all = [...undeclared.map((name) => ({ name, in: 'path' })), ...declared];
    return all.filter(isAsked).map((fields) => {
      const parameter = this.#known.get(fields) ?? parameterOf(fields, this.schemas);
      this.#known.set(fields, parameter);
      return { ...parameter };
    });
  }
}
