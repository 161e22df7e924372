import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import type { RpcError } from '../api/errors.js';
import type { Limits } from '../api/limits.js';
import { Refusal } from '../common/errors.js';
import { networkMessageBytes } from '../common/limits.js';
import type { Origin } from '../rpc/port.js';
import { writeError } from '../rpc/wire.js';
import type { BodyBudget } from './body-budget.js';
import type { Link, Receiver } from './link.js';
import { Output, type Sink } from './output.js';
import type { OutputBudget } from './output-budget.js';

/** A request to change protocols, as `node:http` hands it over. */
export interface Upgrade {
  request: IncomingMessage;
  socket: Duplex;
  head: Buffer;
}

/** What bounds a connection's unfinished messages, and its unread ones. */
export interface Budgets {
  readonly input: BodyBudget;
  readonly output: OutputBudget;
}

/** Proxies commonly drop a connection after 60 seconds of silence, and only a write finds a dead one. */
const PING_MS = 25_000;
/** How long a client gets to read why it is being cut off. */
const CUT_OFF_MS = 1000;
/** The bytes before the payload in a client's ping or pong. */
const CONTROL_HEAD = 6;
/** Pongs to a client that does not read would pile up. */
const MAX_UNREAD_PONGS = 16;
/** An error of this length is sent even without room, since a refusal would be no shorter. */
const SHORT_ERROR = 512;
const AS_TEXT = { binary: false };
const CLOSE = { goingAway: 1001, policy: 1008, failed: 1011, tryLater: 1013 };
const REASON_BYTES = 123;

function closeCodeOf(reason: RpcError | undefined): number {
  if (!(reason instanceof Refusal)) return reason ? CLOSE.failed : CLOSE.goingAway;
  return reason.status === 503 ? CLOSE.goingAway : CLOSE.policy;
}

/** As many whole characters as a close has room for. */
function closeReasonOf(text = ''): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(REASON_BYTES)).read);
}

/** Counts what ws holds of an unfinished message against the budget, and cuts off a client that there is no room for. */
function countUnfinishedBytes(socket: WebSocket, wire: Duplex, budget: BodyBudget): void {
  let held = 0;
  let controlBytes = 0;
  let hasFinished = false;
  const onControl = (data: Buffer) => (controlBytes += CONTROL_HEAD + data.length);
  socket.on('ping', onControl).on('pong', onControl);
  socket.on('message', () => (hasFinished = true));
  socket.on('close', () => {
    wire.off('data', onData);
    budget.release(held);
  });
  // This runs after ws has read the chunk.
  function onData(chunk: Buffer): void {
    const before = held;
    held = hasFinished ? 0 : Math.max(0, held + chunk.length - controlBytes);
    [hasFinished, controlBytes] = [false, 0];
    const refusal = budget.reserve(held - before);
    if (!refusal || held <= before) return;
    wire.off('data', onData);
    socket.send(writeError(null, refusal));
    socket.close(CLOSE.tryLater, refusal.message);
    socket.pause();
    setTimeout(() => socket.terminate(), CUT_OFF_MS).unref();
  }
  wire.on('data', onData);
}

/** A link that carries each JSON-RPC message as one WebSocket message. */
export class WebSocketLink implements Link {
  readonly #output: Output;
  #refusal: RpcError | undefined;

  constructor(
    private readonly socket: WebSocket,
    readonly origin: Origin,
    budget: OutputBudget,
  ) {
    const sink: Sink = {
      write: (data, done) => socket.send(data, AS_TEXT, done),
      end: () => socket.close(closeCodeOf(this.#refusal), closeReasonOf(this.#refusal?.message)),
      destroy: () => socket.terminate(),
    };
    this.#output = new Output(sink, budget, origin);
  }

  open(receiver: Receiver): void {
    const { socket } = this;
    socket.on('message', (data: Buffer) => {
      receiver.text(data.toString());
      const pressure = socket.isPaused ? undefined : receiver.pressure();
      if (!pressure) return;
      socket.pause();
      void pressure.then(() => socket.resume());
    });
    const pinging = setInterval(() => socket.ping(), PING_MS).unref();
    let pongs = 0;
    socket.on('ping', (data) => {
      if (pongs >= MAX_UNREAD_PONGS && socket.bufferedAmount > 0) return;
      pongs++;
      socket.pong(data, undefined, () => pongs--);
    });
    socket.on('close', () => {
      clearInterval(pinging);
      this.#output.close();
      receiver.end();
    });
    // ws follows every error with a close, whose code tells the client.
    socket.on('error', () => undefined);
    socket.resume();
  }

  send(json: string, mustArrive?: boolean): void {
    const refusal = this.#output.refusal(json.length);
    if (!refusal) this.#output.write(json);
    else if (mustArrive) throw refusal;
  }

  refusalOfReply(length: number, isError: boolean): RpcError | undefined {
    if (!isError) return this.#output.refusalOfResult(length);
    return length <= SHORT_ERROR ? undefined : this.#output.refusal(length);
  }

  reply(json?: string): void {
    if (json !== undefined) this.#output.write(json);
  }

  pressure(): Promise<void> | undefined {
    return this.#output.pressure();
  }

  /** There is nothing to wait for, since ws sends what is queued before it closes. */
  flush(): Promise<void> {
    return Promise.resolve();
  }

  close(refusal?: RpcError): void {
    this.#refusal = refusal;
    this.#output.end(true);
  }
}

/** Completes a WebSocket handshake, and hands over the link. A bad handshake is answered, and gives none. */
export async function acceptWebSocket(
  { request, socket, head }: Upgrade,
  { subprotocol, header }: { subprotocol: string; header?: string },
  origin: Origin,
  limits: Limits,
  budgets: Budgets,
  onLink: (link: Link) => void,
): Promise<void> {
  const { SizeLimitedSocket, WebSocketServer } = await import('./size-limited-socket.js');
  const maxPayload = networkMessageBytes(limits);
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload,
    WebSocket: SizeLimitedSocket,
    handleProtocols: (offered) => offered.has(subprotocol) && subprotocol,
  });
  if (header) server.on('headers', (lines) => lines.push(header));
  server.handleUpgrade(request, socket, head, (webSocket) => {
    webSocket.maxBytes = maxPayload;
    countUnfinishedBytes(webSocket, socket, budgets.input);
    onLink(new WebSocketLink(webSocket, origin, budgets.output));
  });
}
