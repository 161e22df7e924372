/* eslint-disable @typescript-eslint/no-deprecated -- HTTP+SSE is deprecated, and some servers speak nothing else */
import { SdkError, SdkErrorCode, SdkHttpError, SSEClientTransport, SseError } from '@modelcontextprotocol/client';
import { messageOf } from '../../../common/errors.js';
import type { Approach, Channel } from '../channel.js';
import { HttpChannel, type HttpOptions } from './http-channel.js';
import { patientFetch } from './patient-fetch.js';

const UNREACHED = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|Connect Timeout/;

/** Whether a server was reached, and broke on `server/discover` or ignored it. */
const brokeOnDiscover = (failure: unknown) =>
  failure instanceof SdkError &&
  [SdkErrorCode.EraNegotiationFailed, SdkErrorCode.RequestTimeout].includes(failure.code) &&
  !UNREACHED.test(messageOf(failure));

/** The specification names these answers to `initialize` as the signs of HTTP+SSE. */
const takesNoPost = (failure: unknown) => failure instanceof SdkHttpError && [400, 404, 405].includes(failure.status);

function sseChannel(url: URL, { headers, authProvider }: HttpOptions): Channel {
  const transport = new SSEClientTransport(url, { requestInit: { headers }, authProvider, fetch: patientFetch });
  // The session ends with its stream. Left alone, the transport would open another and never greet the server on it.
  transport.onerror = (error) => {
    if (error instanceof SseError) queueMicrotask(() => void transport.close());
  };
  return { transport, close: () => transport.close() };
}

/** Streamable HTTP of either era, then of the older era alone, and then the HTTP+SSE of 2024. */
export function urlApproaches(url: URL, options: HttpOptions): Approach[] {
  const open: Approach['open'] = (listener) => new HttpChannel(url, options, listener);
  return [
    { negotiation: 'auto', open },
    {
      negotiation: 'legacy',
      follows: brokeOnDiscover,
      warning: 'it is spoken to in the older era, since server/discover failed',
      open,
    },
    { negotiation: 'legacy', follows: takesNoPost, open: () => sseChannel(url, options) },
  ];
}
