// Sending a request. Node's own client is the default, since its `fetch` takes several times the CPU.
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline, Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { isHttpAddress, type OpenApiOptions } from './options.js';

/** A request, with its headers by lower-case name. */
export interface ApiRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string | Buffer;
  /** The part of the URL's query that, like the headers, follows a redirect within the origin. */
  query?: URLSearchParams;
}

/** A reply whose body has not been read. */
export interface ApiReply {
  url: URL;
  status: number;
  reason: string;
  headers: Readonly<Record<string, unknown>>;
  body: Readable;
  /** Whether a 302 turned a POST into a GET. It does not say whether the POST ran. */
  isDetour?: boolean;
}

/** Sends one request, and follows no redirect. */
export type Send = (request: ApiRequest, signal: AbortSignal) => Promise<ApiReply>;

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const NO_BODY = new Set<unknown>([204, 205, 304]);

/** The headers that hold nothing of the caller's or the app's, and so may go to another origin. */
const HARMLESS = ['accept', 'content-type', 'user-agent'];

const DECODERS = new Map<unknown, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

function decoded(reply: IncomingMessage, method: string): Readable {
  const decoder = DECODERS.get(reply.headers['content-encoding']?.toLowerCase());
  const isEmpty = method === 'HEAD' || NO_BODY.has(reply.statusCode) || reply.headers['content-length'] === '0';
  // A failure also reaches whoever reads the result.
  return decoder && !isEmpty ? pipeline(reply, decoder(), () => undefined) : reply;
}

const sendByNode: Send = ({ method, url, headers, body }, signal) =>
  new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const sent = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, { method, headers }, (reply) => {
      const { statusCode: status = 0, statusMessage: reason = '' } = reply;
      resolve({ url, status, reason, headers: reply.headers, body: decoded(reply, method) });
    });
    // Node gives the body of a GET or a DELETE no length by itself.
    if (body !== undefined) sent.setHeader('content-length', Buffer.byteLength(body));
    const abort = () => sent.destroy(signal.reason as Error);
    signal.addEventListener('abort', abort);
    sent.on('close', () => signal.removeEventListener('abort', abort));
    sent.on('error', reject).end(body);
  });

/** The way to send requests: through the user's `fetch`, if there is one. */
export function senderFor(fetch: OpenApiOptions['fetch']): Send {
  if (!fetch) return sendByNode;
  return async ({ method, url, headers, body }, signal) => {
    const reply = await fetch(url.href, { method, headers, body, signal, redirect: 'manual' });
    const { status, statusText: reason } = reply;
    const stream = reply.body ? Readable.fromWeb(reply.body, { signal }) : Readable.from([]);
    return { url, status, reason, headers: Object.fromEntries(reply.headers), body: stream };
  };
}

function redirected({ method, url: from, headers, body, query }: ApiRequest, status: number, url: URL): ApiRequest {
  // The reply to a GET in its place would pass for the success of a POST that never ran.
  if (status === 301 && method === 'POST') throw new Error(`it has moved to ${url.origin}${url.pathname} (301)`);
  const becomesGet = status === 303 ? method !== 'HEAD' : status === 302 && method === 'POST';
  const kept = Object.entries(headers).filter(
    ([name]) => (url.origin === from.origin || HARMLESS.includes(name)) && !(becomesGet && name.startsWith('content-')),
  );
  const own = url.origin === from.origin ? query : undefined;
  const lost = String(new URLSearchParams([...(own ?? [])].filter(([name]) => !url.searchParams.has(name))));
  if (lost) url.search += (url.search && '&') + lost;
  return { url, query: own, headers: Object.fromEntries(kept), ...(becomesGet ? { method: 'GET' } : { method, body }) };
}

/** Sends a request and follows its redirects: with `onlyTo`, those to that origin alone. */
export async function follow(send: Send, first: ApiRequest, signal: AbortSignal, onlyTo?: string): Promise<ApiReply> {
  let isDetour = false;
  for (let request = first, count = 0; count <= MAX_REDIRECTS; count++) {
    const reply = await send(request, signal);
    const { location } = reply.headers;
    if (!REDIRECTS.has(reply.status) || typeof location !== 'string') return { ...reply, isDetour };
    reply.body.on('error', () => undefined).destroy();
    const url = URL.canParse(location, request.url.href) && new URL(location, request.url);
    if (!url || !isHttpAddress(url)) throw new Error('it redirects to an address that is not plain HTTP');
    if (onlyTo && url.origin !== onlyTo) throw new Error(`it redirects to another origin, ${url.origin}`);
    isDetour ||= reply.status === 302 && request.method === 'POST';
    request = redirected(request, reply.status, url);
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** A body's bytes. Reading stops once there are more than `limit`. */
export function readBytes(body: Readable, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Uint8Array[] = [];
    let size = 0;
    const finish = () => resolve(Buffer.concat(chunks));
    body.on('error', reject).on('end', finish);
    body.on('data', (chunk: Uint8Array) => {
      chunks.push(chunk);
      if ((size += chunk.length) <= limit) return;
      finish();
      body.destroy();
    });
  });
}
