// Where a document comes from, and how its files become data.
import { readFile } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bootError, reasonOf } from './faults.js';
import { readHeaders } from './headers.js';
import { follow, readBytes, senderFor } from './http.js';
import { isObject } from './json.js';
import { type OpenApiOptions, TIMEOUT_MS } from './options.js';

const MAX_DOWNLOAD_BYTES = 128 * 2 ** 20;

/** The address of a document, unless it was given as an object. */
export function addressOf(document: OpenApiOptions['document']): URL | undefined {
  if (typeof document !== 'string') return document instanceof URL ? document : undefined;
  return /^(https?|file):\/\//i.test(document) && URL.canParse(document) ? new URL(document) : pathToFileURL(document);
}

/** An address as errors show it. A query may hold a key, and so is left out. */
export const shown = (url: URL) =>
  url.protocol === 'file:' && !url.host ? fileURLToPath(url) : url.origin + url.pathname;

async function download(url: URL, { fetch, baseUrl, headers, timeoutMs }: OpenApiOptions, onlyTo?: string) {
  const isOnApi = baseUrl !== undefined && new URL(baseUrl).origin === url.origin;
  const sent: Record<string, string> = { 'user-agent': 'ferrule' };
  for (const [name, value] of readHeaders(isOnApi && isObject(headers) ? headers : {})) if (value) sent[name] = value;
  const signal = AbortSignal.timeout(timeoutMs ?? TIMEOUT_MS);
  const reply = await follow(senderFor(fetch), { method: 'GET', url, headers: sent }, signal, onlyTo);
  const bytes = await readBytes(reply.body, MAX_DOWNLOAD_BYTES);
  if (reply.status >= 300) throw new Error(`the reply was ${reply.status} ${reply.reason}`.trim());
  if (bytes.length > MAX_DOWNLOAD_BYTES) throw new Error(`it is longer than ${MAX_DOWNLOAD_BYTES} bytes`);
  return { url: reply.url, bytes };
}

async function parse(text: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    // JSON is YAML too, so this also gives the line and column of a fault in JSON.
    const { load, CORE_SCHEMA, mergeTag } = await import('js-yaml');
    return load(text, { schema: CORE_SCHEMA.withTags(mergeTag) });
  }
}

/** A file's data, and its address after any redirects. Throws a `BootError` that says where it cannot be read. */
export async function readSource(from: URL, options: OpenApiOptions, onlyTo?: string) {
  try {
    const { url, bytes } =
      from.protocol === 'file:' ? { url: from, bytes: await readFile(from) } : await download(from, options, onlyTo);
    return { url, data: await parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes)) };
  } catch (error) {
    const message = `cannot be read: ${reasonOf(error)}. Give a document in JSON or YAML, as UTF-8.`;
    throw bootError('BAD_DOCUMENT', shown(from), message);
  }
}
