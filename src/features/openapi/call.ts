// One call of an operation's tool.
import { inspect } from 'node:util';
import { Content, type Context, type Discovery, ToolError } from '../../index.js';
import type { Endpoint } from './endpoint.js';
import { reasonOf } from './faults.js';
import { readHeaders } from './headers.js';
import { type ApiReply, follow, senderFor } from './http.js';
import type { Json } from './json.js';
import type { OpenApiOptions } from './options.js';
import { resultOf, withNotes } from './reply.js';
import { pathFor, requestFor } from './request.js';
import type { Routes } from './routes.js';
import { hiddenInError, hiddenInLinks } from './secrets.js';

/** Sends the request for some checked arguments, and gives the tool's result. */
export type Call = (endpoint: Endpoint, args: Json, ctx: Context) => Promise<unknown>;

const NEXT_PAGE = /<([^<>]*)>[^<>]*\brel="?next\b/i;

/** What a reply that looks like plain success would otherwise keep from the model. */
function notesOn({ method, input }: Endpoint, args: Json, { headers, isDetour }: ApiReply): string[] {
  const notes: string[] = [];
  const next = typeof headers.link === 'string' && NEXT_PAGE.exec(headers.link)?.[1];
  if (next) notes.push(`There is more. The next page is ${next}`);
  if (isDetour) notes.push('The API redirected the POST, which may not have run. This is the reply to a GET.');
  const keys = method === 'PATCH' || method === 'PUT' ? input.bodyFields.map(({ key }) => key) : [];
  if (keys.length > 0 && !input.isOpen && !keys.some((key) => Object.hasOwn(args, key)))
    notes.push(`No field of the body was sent. Each is an argument of its own, such as ${keys[0] ?? ''}.`);
  return notes;
}

/** Makes the calls of one document. */
export function callerFor(options: OpenApiOptions, routes: Routes, discovery: Discovery): Call {
  const { fetch, headers = {}, baseUrl, resultBytes } = options;
  const send = senderFor(fetch);
  const fixed = typeof headers === 'function' ? undefined : readHeaders(headers);
  const query = baseUrl === undefined ? new URLSearchParams() : new URL(baseUrl).searchParams;

  /** Only a read that the caller has a tool for may be reached by another's path, as `/users/me` often is. */
  async function refuseRivals({ method, input }: Endpoint, rivals: string[], ctx: Context): Promise<void> {
    const listed = method === 'GET' ? await discovery.list(ctx, 'tool', { copy: false }) : [];
    if (rivals.every((rival) => listed.some(({ name }) => name === rival))) return;
    const keys = input.parameters.filter(({ place }) => place === 'path').map(({ key }) => key);
    throw new ToolError(`With that ${keys.join(' and ')}, the path is another operation's, so it was not sent.`);
  }

  return async (endpoint, args, ctx) => {
    const own = fixed ?? readHeaders(typeof headers === 'function' && (await headers(ctx)));
    const path = pathFor(args, endpoint);
    const rivals = routes.rivalsOf(endpoint.method, endpoint.segments, path);
    if (rivals.length > 0) await refuseRivals(endpoint, rivals, ctx);
    const request = { ...requestFor(args, endpoint, path, own), query };
    const inError = (text: string) => hiddenInError(text, query, own);
    try {
      const reply = await follow(send, request, ctx.signal);
      const hide = reply.status >= 400 ? inError : (text: string) => hiddenInLinks(text, query);
      const result = await resultOf(reply, resultBytes, hide);
      return Content.result(withNotes(result, notesOn(endpoint, args, reply).map(hide)));
    } catch (cause) {
      ctx.signal.throwIfAborted();
      // The cause is logged whole, and that of a user's `fetch` may hold the request.
      const logged = inspect(cause, { depth: 6 });
      const kept = inError(logged) === logged ? { cause } : {};
      throw new Error(`The request to the API failed: ${inError(reasonOf(cause))}`, kept);
    }
  };
}
