// A 2026 request repeats parts of its body in headers. A gateway may act on those, so the two must agree.
import type { HttpHeaders } from '../../api/context.js';
import { ErrorCode, type RpcError } from '../../api/errors.js';
import type { JsonSchema } from '../../api/schema-source.js';
import { Refusal } from '../../common/errors.js';
import { header } from '../../transport/http.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { badEnvelope, unsupportedVersion } from '../eras/modern.js';
import { META, MODERN_VERSION } from '../eras/versions.js';

/** A tool argument that its schema marks with `x-mcp-header`. */
export interface MirroredArgument {
  /** The header's name, in lower case. */
  header: string;
  path: string[];
}

const MARK = 'x-mcp-header';
const PASSED_OVER = new Set([MARK, 'type', 'properties', 'default', 'examples']);
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const ENCODED = /^=\?base64\?(.*)\?=$/;
const NAME_FIELDS = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

/**
 * The mirrored arguments of an input schema. Each invalid mark is reported to `refuse`, since a client would drop the
 * whole tool for it.
 */
export function mirroredArguments(root: JsonSchema, refuse: (cause: string) => void): MirroredArgument[] {
  const found: MirroredArgument[] = [];
  const visit = (schema: unknown, path: string[] | undefined): void => {
    if (typeof schema !== 'object' || schema === null) return;
    const { [MARK]: name, type, properties } = schema as JsonObject;
    if (isObject(properties)) for (const key of Object.keys(properties)) visit(properties[key], path?.concat(key));
    for (const key of Object.keys(schema)) if (!PASSED_OVER.has(key)) visit((schema as JsonObject)[key], undefined);
    if (name === undefined) return;
    if (typeof name !== 'string' || !TOKEN.test(name)) return refuse(`${JSON.stringify(name)} is not a header's name`);
    const lower = `mcp-param-${name.toLowerCase()}`;
    const isPrimitive = [type].flat().every((one) => ['string', 'integer', 'boolean', 'null'].includes(one as string));
    if (!path || !isPrimitive)
      refuse(`${name} must be on a string, integer or boolean field, outside lists and unions`);
    else if (found.some((other) => other.header === lower)) refuse(`${name} stands twice`);
    else found.push({ header: lower, path });
  };
  visit(root, []);
  return found;
}

/** The error for headers that disagree with the body. */
function headerMismatch(cause: string): RpcError {
  return new Refusal(400, ErrorCode.headerMismatch, `Header mismatch: ${cause}`);
}

function decode(value: string): string | undefined {
  const encoded = value.startsWith('=?') ? ENCODED.exec(value)?.[1] : undefined;
  if (encoded === undefined) return /^[\t -~]*$/.test(value) ? value : undefined;
  const bytes = Buffer.from(encoded, 'base64');
  return bytes.toString('base64') === encoded ? bytes.toString() : undefined;
}

/** Throws unless a header says what the body does. */
function expectHeader(headers: HttpHeaders, name: string, inBody: unknown): void {
  const sent = header(headers, name);
  if (sent === undefined) {
    if (inBody != null) throw headerMismatch(`the ${name} header is missing`);
    return;
  }
  const value = decode(sent);
  if (value === undefined) throw headerMismatch(`the ${name} header is not validly encoded`);
  const agrees =
    typeof inBody === 'number'
      ? value !== '' && Number(value) === inBody
      : value === (typeof inBody === 'boolean' ? String(inBody) : inBody);
  if (!agrees) throw headerMismatch(`the ${name} header differs from the body`);
}

/** Throws unless a request's version, `Mcp-Method` and `Mcp-Name` agree with it. */
export function checkStandardHeaders(headers: HttpHeaders, method: string, params: unknown): void {
  const [claimed, version] = [valueAt(params, '_meta', META.version), header(headers, 'mcp-protocol-version')];
  if (typeof claimed !== 'string') throw badEnvelope(META.version, 'a string');
  if (version !== claimed)
    throw headerMismatch(`the mcp-protocol-version header ${version ? 'differs from the body' : 'is missing'}`);
  if (claimed !== MODERN_VERSION) throw unsupportedVersion(claimed);
  if (headers['mcp-method'] !== method) {
    throw headerMismatch(`the mcp-method header ${headers['mcp-method'] ? 'differs from the body' : 'is missing'}`);
  }
  const field = NAME_FIELDS.get(method);
  if (field) expectHeader(headers, 'mcp-name', valueAt(params, field));
}

/** Throws unless a call's `Mcp-Param-*` headers agree with its arguments. */
export function checkArgumentHeaders(headers: HttpHeaders, mirrored: readonly MirroredArgument[], args: unknown): void {
  for (const { header: name, path } of mirrored) expectHeader(headers, name, valueAt(args, ...path));
}
