import type { IncomingMessage } from 'node:http';
import { WebSocket } from 'ws';
import { messageOf } from '../../common/errors.js';
import { lastResortMs, localMessageBytes } from '../../common/limits.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { OutputBudget } from '../../transport/output-budget.js';
import type { RemoteSpec } from '../../transport/remote.js';
import { WebSocketLink } from '../../transport/web-socket.js';
import { deferred, unlessAborted, within } from '../../util/awaitable.js';
import type { Reached } from '../pipeline/far-end.js';
import { inWords } from './refusal-text.js';

const REFUSAL_SHOWN = 500;
/** How long the server gets to answer our close. */
const CLOSE_MS = 1000;
/** The code that stands for a socket that ended with no close. */
const DROPPED = 1006;

async function refusalOf(response: IncomingMessage): Promise<Error> {
  let body = '';
  for await (const text of response.setEncoding('utf8')) if ((body += String(text)).length > REFUSAL_SHOWN) break;
  return new Error(
    inWords(`${response.statusCode ?? ''} ${response.statusMessage ?? ''}: ${body.slice(0, REFUSAL_SHOWN)}`),
  );
}

/** Opens a WebSocket to an agent or a proxy. */
export async function dial(
  { url, headers }: RemoteSpec,
  settings: PeerSettings,
  signal: AbortSignal,
): Promise<Reached> {
  const { limits } = settings;
  const maxPayload = localMessageBytes(limits);
  const socket = new WebSocket(url, { headers, maxPayload, handshakeTimeout: lastResortMs(limits), autoPong: false });
  const [opened, ended] = [deferred(), deferred<string>()];
  // Messages that come with the handshake must wait until the link is read.
  socket.on('open', () => opened.resolve(socket.pause()));
  socket.on('unexpected-response', (_request, response) => void refusalOf(response).then(opened.reject, opened.reject));
  socket.on('error', (error: NodeJS.ErrnoException) => {
    const isTooLong = error.code === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH';
    opened.reject(error);
    ended.resolve(`failed: ${isTooLong ? `it sent more than limits.messageBytes, ${maxPayload}` : messageOf(error)}`);
  });
  socket.on('close', (code, reason) =>
    ended.resolve(
      code === DROPPED ? 'lost its connection' : `closed the connection: ${String(reason) || `code ${code}`}`,
    ),
  );
  await unlessAborted(opened.promise, signal).catch((error: unknown) => {
    socket.terminate();
    throw error;
  });

  const link = new WebSocketLink(socket, { headers: {} }, new OutputBudget(settings, () => url.host));
  const close = async () => {
    link.close();
    if (!(await within(CLOSE_MS, ended.promise))) socket.terminate();
  };
  return { link, ended: ended.promise, close };
}
