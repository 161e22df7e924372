import type { ToolAnnotations } from '@modelcontextprotocol/client';
import { BootError, type Context } from '../../index.js';
import { reasonOf } from './faults.js';
import { readHeaders } from './headers.js';
import { isObject, objectOf } from './json.js';

type HeaderValues = Readonly<Record<string, string | undefined>> | Headers;

/** The options of `openapi`. */
export interface OpenApiOptions {
  /** Swagger 2.0, or OpenAPI 3.0 or 3.1: the path or URL of its JSON or YAML, or the document itself. */
  document: string | URL | object;
  /** Takes the place of the document's servers. Its query, if it has one, goes with every request. */
  baseUrl?: string | URL;
  /** The operations to serve, each as an id, `GET /orders` or `tag:stock`. `*` stands for any run of characters. */
  only?: readonly string[];
  /** The operations to leave out, written as in `only`. */
  except?: readonly string[];
  /** Sent with every request. They win over arguments, and never follow a redirect to another origin. */
  headers?: HeaderValues | ((ctx: Context) => HeaderValues | Promise<HeaderValues>);
  /** Goes in front of each tool's name, as it is written. */
  prefix?: string;
  /** The length past which a name is shortened, with its prefix. 64 by default. */
  nameLength?: number;
  /** What to list in place of the document's words, by operation id or as `GET /orders`. */
  overrides?: Readonly<Record<string, { name?: string; description?: string; annotations?: ToolAnnotations }>>;
  /** Sends the requests, in place of Node's HTTP client. */
  fetch?: (url: string, init: RequestInit) => Response | Promise<Response>;
  /** How long a call, or the download of a document, may take. 30 seconds by default. */
  timeoutMs?: number;
  /** The most of a reply that is delivered. By default 100,000 bytes of text, and 3,000,000 of anything else. */
  resultBytes?: number;
}

/** The longest name that every model provider takes. */
export const MAX_NAME_LENGTH = 64;

/** The default of `timeoutMs`. */
export const TIMEOUT_MS = 30_000;

/** What a name needs beside its prefix, for a few letters and a hash. */
const MIN_NAME_LENGTH = 16;

const isWhole = (value: unknown, least: number, most: number) =>
  Number.isInteger(value) && (value as number) >= least && (value as number) <= most;

const PATTERNS = [
  (value: unknown) => Array.isArray(value) && value.every((one) => typeof one === 'string'),
  "a list such as ['GET /orders*', 'tag:stock']",
] as const;

const isOverride = (value: unknown) =>
  isObject(value) &&
  Object.entries(value).every(
    ([key, given]) =>
      given === undefined ||
      (key === 'annotations' ? isObject(given) : ['name', 'description'].includes(key) && typeof given === 'string'),
  );

/** Whether requests can be sent to an address. */
export function isHttpAddress(value: unknown): boolean {
  const url = URL.canParse(String(value)) ? new URL(String(value)) : undefined;
  return url !== undefined && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

/** Each option's test, and what to give if it fails. */
const RULES: Record<keyof OpenApiOptions, readonly [test: (value: unknown) => boolean, wanted: string]> = {
  document: [
    (value) => (typeof value === 'string' ? value !== '' : isObject(value) && !ArrayBuffer.isView(value)),
    'a path, a URL or an object',
  ],
  baseUrl: [isHttpAddress, 'an address such as https://shop.example.com/v1, and put any password in `headers`'],
  only: PATTERNS,
  except: PATTERNS,
  headers: [(value) => typeof value === 'function' || isObject(value), 'an object, or a function that returns one'],
  prefix: [(value) => typeof value === 'string' && /^[\w-]*$/.test(value), 'letters, digits, "_" and "-"'],
  nameLength: [(value) => isWhole(value, 1, MAX_NAME_LENGTH), `a whole number up to ${MAX_NAME_LENGTH}`],
  overrides: [
    (value) => isObject(value) && Object.values(value).every(isOverride),
    'each operation id a `name`, a `description` or `annotations`',
  ],
  fetch: [(value) => typeof value === 'function', 'a function like the global fetch'],
  timeoutMs: [(value) => isWhole(value, 1, 2 ** 31 - 1), 'a positive whole number below 2^31'],
  resultBytes: [(value) => isWhole(value, 1, Infinity), 'a positive whole number'],
};

function* mistakesIn(options: OpenApiOptions): Generator<string> {
  const given = objectOf(options);
  const known = Object.keys(RULES);
  for (const name of Object.keys(given).filter((key) => given[key] !== undefined && !known.includes(key)))
    yield `has \`${name}\`, which would be ignored. Use only: ${known.join(', ')}.`;
  for (const [name, [test, wanted]] of Object.entries(RULES)) {
    const isChecked = given[name] !== undefined || name === 'document';
    if (isChecked && !test(given[name])) yield `has no usable \`${name}\`. Give ${wanted}.`;
  }
  const { prefix = '', nameLength = MAX_NAME_LENGTH, headers } = given as Partial<OpenApiOptions>;
  if (typeof prefix === 'string' && nameLength - prefix.length < MIN_NAME_LENGTH)
    yield `leaves a name under ${MIN_NAME_LENGTH} characters. Shorten \`prefix\`, or raise \`nameLength\`.`;
  try {
    if (isObject(headers)) readHeaders(headers);
  } catch (error) {
    yield `cannot send its \`headers\`. ${reasonOf(error)}`;
  }
}

/** Throws a `BootError` for options that cannot work. */
export function checkOptions(options: OpenApiOptions): void {
  const problems = [...mistakesIn(options)].map((message) => ({
    code: 'BAD_OPTION' as const,
    where: 'openapi',
    message,
  }));
  if (problems.length > 0) throw new BootError(problems);
}
