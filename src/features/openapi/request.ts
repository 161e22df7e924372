// A tool's arguments as a request. No argument can change its host, leave its path segment or add a header.
import { ToolError } from '../../index.js';
import type { Endpoint } from './endpoint.js';
import type { Payload } from './forms.js';
import { cookieNames, isHeaderValue, type OwnHeaders } from './headers.js';
import type { ApiRequest } from './http.js';
import type { Input } from './input.js';
import { type Json, own } from './json.js';
import { type Parameter, VARIABLE } from './parameters.js';
import { asItIs, joined, jsonOf, keepReserved, type Pair, percentEncode, styledPairs, styledText } from './styles.js';

/** Some servers decode a slash before they resolve dots, and some end a segment at a semicolon. */
const LEAVES_SEGMENT = /^\.?$|(^|%2F|%5C)\.\.($|%2F|%5C|%3B|;)/;

function valueOf(args: Json, { key, isJson }: Parameter): unknown {
  const value = own(args, key);
  return isJson && value !== undefined ? jsonOf(value) : value;
}

function filled(template: string, args: Json, parameters: Parameter[]): string {
  if (!template.includes('{')) return template;
  const keys: string[] = [];
  const segment = template.replace(VARIABLE, (_, name: string) => {
    const parameter = parameters.find((one) => one.place === 'path' && one.name === name) as Parameter;
    keys.push(parameter.key);
    return styledText(valueOf(args, parameter) ?? '', parameter, percentEncode);
  });
  if (!LEAVES_SEGMENT.test(segment)) return segment;
  throw new ToolError(`${keys.join(' and ')} cannot be empty or ".", or hold "..": that would name another path.`);
}

function payloadOf(args: Json, { body, wholeBody, bodyFields, isOpen, schema }: Input): Payload | undefined {
  if (!body) return undefined;
  if (wholeBody) return Object.hasOwn(args, wholeBody.key) ? body.write(args[wholeBody.key]) : undefined;
  const fields = isOpen ? Object.entries(args).filter(([key]) => !Object.hasOwn(schema.properties as Json, key)) : [];
  for (const { key, name } of bodyFields) if (Object.hasOwn(args, key)) fields.push([name, args[key]]);
  if (fields.length === 0 && !body.isRequired) return undefined;
  const missing = bodyFields.filter(({ key, isRequired }) => isRequired && !Object.hasOwn(args, key));
  if (missing.length > 0) throw new ToolError(`The body also needs ${missing.map(({ key }) => key).join(', ')}.`);
  return body.write(Object.fromEntries(fields));
}

/** The path for some checked arguments. Throws a `ToolError` for one that would leave its segment. */
export const pathFor = (args: Json, { segments, input }: Endpoint) =>
  segments.map((segment) => filled(segment, args, input.parameters)).join('/');

/** The request for some checked arguments. Throws a `ToolError` for those that cannot be sent safely. */
export function requestFor(args: Json, endpoint: Endpoint, path: string, ownHeaders: OwnHeaders): ApiRequest {
  const { method, base, query: ownQuery, accept, input } = endpoint;
  const headers: Record<string, string> = { accept, 'user-agent': 'ferrule' };
  const query: Pair[] = [];
  const cookies: Pair[] = [];
  for (const parameter of input.parameters) {
    const { place, name, key } = parameter;
    if (place === 'path' || (place === 'header' && ownHeaders.has(name.toLowerCase()))) continue;
    const taken = place === 'cookie' ? cookieNames(ownHeaders.get('cookie')) : undefined;
    if (taken?.includes(name)) continue;
    const value = valueOf(args, parameter);
    if (value === undefined && parameter.isRequired) throw new ToolError(`${key} is required.`);
    if (value == null) continue;
    if (place === 'header') {
      const text = styledText(value, parameter, asItIs);
      if (!isHeaderValue(text)) throw new ToolError(`${key} goes in a header, so it must be one line of ASCII text.`);
      headers[name.toLowerCase()] = text;
      continue;
    }
    const escape = parameter.allowsReserved && !taken ? keepReserved : percentEncode;
    // An exploded object brings names of its own, which may not stand in for the app's.
    for (const pair of styledPairs(value, parameter, escape, percentEncode)) {
      const sent = decodeURIComponent(pair[0]);
      if (taken ? taken.includes(sent) : ownQuery.has(sent)) throw new ToolError(`${key} cannot set ${sent}.`);
      (taken ? cookies : query).push(pair);
    }
  }

  const payload = payloadOf(args, input);
  if (payload) headers['content-type'] = payload.type;
  for (const [name, value] of ownHeaders) {
    // A body's type is part of how it was written, such as the boundary between its parts.
    if (value !== undefined && !(name === 'content-type' && payload?.type.includes('boundary='))) headers[name] = value;
  }
  if (cookies.length > 0) headers.cookie = [headers.cookie, joined(cookies, '; ')].filter(Boolean).join('; ');

  const search = ownQuery.size > 0 ? [String(ownQuery), joined(query)].filter(Boolean).join('&') : joined(query);
  return { method, url: new URL(`${base}${path}${search && '?'}${search}`), headers, body: payload?.data };
}
