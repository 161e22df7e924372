import type { Auth } from '../api/built-ins.js';
import type { HttpHeaders } from '../api/context.js';
import type { RpcError } from '../api/errors.js';
import { cancelled, methodNotFound, toRpcError } from '../common/errors.js';

/** A JSON-RPC id. */
export type RequestId = string | number;

/** What the transport knows of a message's sender. */
export interface Origin {
  readonly headers: HttpHeaders;
  readonly auth?: Auth;
  /** When `auth` stops holding, in milliseconds since the epoch. */
  readonly expiresAt?: number;
  /** What messages call the proof of `auth`. By default "token". */
  readonly credential?: string;
  /** Calls back when `auth` stops holding. Gives the function that stops watching. */
  readonly watchAuth?: (onLapse: (reason: RpcError) => void) => () => void;
  readonly network?: 'http' | 'websocket';
  /** The other end of the socket, where that is known. */
  readonly address?: string;
}

/**
 * Somewhere to send messages: a connection, a handler chain, or a component of a proxy chain.
 * Sending is synchronous and replies are callbacks, so passing through a port never reorders anything.
 */
export interface Port {
  /** Takes a request, and must see that `exchange` is settled. Never throws. */
  request(method: string, params: unknown, exchange: Exchange): void;
  /** Never throws. */
  notify(method: string, params: unknown, origin?: Origin): void;
  /** Gives a promise while this port's reader is behind, which resolves when it has caught up. */
  pressure(): Promise<void> | undefined;
  /** On the way back of a request: ends its HTTP response early, if the sender can come back for the rest. */
  closeStream?(): void;
}

type OnSettle = (error: RpcError | undefined, result?: unknown) => void;

/** One open request. It is settled once, and can be cancelled until then. */
export class Exchange {
  settled = false;
  cancelled = false;
  /** The sender's id for it, where it came over a connection. A request that forwards it has the same. */
  id: RequestId | undefined;
  /** Sends the sender messages that belong to this request, such as progress. */
  back: Port | undefined;
  origin: Origin | undefined;
  #onCancel: (() => void) | undefined;

  constructor(private onSettle: OnSettle) {}

  /** Sets the one listener for cancellation. Each stage that takes the request over replaces the previous one. */
  whenCancelled(listener: () => void): void {
    this.#onCancel = listener;
  }

  /** Tells `listener` of the outcome, just before the sender. */
  whenSettled(listener: OnSettle): void {
    const { onSettle } = this;
    const both: OnSettle = (error, result) => {
      listener(error, result);
      onSettle(error, result);
    };
    this.onSettle = both;
  }

  settle(error: RpcError | undefined, result?: unknown): void {
    if (this.settled) return;
    this.settled = true;
    this.#onCancel = undefined;
    this.onSettle(error, result);
  }

  resolve(result: unknown): void {
    this.settle(undefined, result);
  }

  reject(error: unknown): void {
    this.settle(toRpcError(error));
  }

  /** Settles it as `work` ends. */
  follow(work: PromiseLike<unknown>): void {
    work.then(
      (result) => this.resolve(result),
      (error: unknown) => this.reject(error),
    );
  }

  cancel(): void {
    if (this.settled || this.cancelled) return;
    this.cancelled = true;
    this.#onCancel?.();
  }

  /** Rejects it with `reason` without waiting for its handler, and then cancels the handler's work. */
  abandon(reason: RpcError): void {
    const [onCancel, wasCancelled] = [this.#onCancel, this.cancelled];
    this.reject(reason);
    this.cancelled = true;
    if (!wasCancelled) onCancel?.();
  }

  /** A request made for this one, which is cancelled with it. */
  derive(onSettle: OnSettle): Exchange {
    const derived = new Exchange(onSettle);
    derived.cancelled = this.cancelled;
    derived.id = this.id;
    this.whenCancelled(() => derived.cancel());
    return derived;
  }
}

/** Sends a request and awaits its reply. An abort cancels it, and rejects at once. */
export function send(port: Port, method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(signal.reason as Error);
    const abort = () => {
      reject((signal?.reason ?? cancelled()) as Error);
      exchange.cancel();
    };
    const exchange = new Exchange((error, result) => {
      signal?.removeEventListener('abort', abort);
      if (error) reject(error);
      else resolve(result);
    });
    signal?.addEventListener('abort', abort, { once: true });
    port.request(method, params, exchange);
  });
}

/** A port with nobody behind it: requests are refused, and notifications ignored. */
export function deadEnd(refusal: (method: string) => RpcError = methodNotFound): Port {
  return {
    request: (method, _params, exchange) => exchange.reject(refusal(method)),
    notify: () => undefined,
    pressure: () => undefined,
  };
}

/** A port that passes on to `target` whatever `changes` does not handle. */
export function through(target: Port, changes: Partial<Port> = {}): Port {
  return {
    request: (method, params, exchange) => target.request(method, params, exchange),
    notify: (method, params, origin) => target.notify(method, params, origin),
    pressure: () => target.pressure(),
    ...changes,
  };
}
