import { type JSONRPCRequest, ProtocolError } from '@modelcontextprotocol/client';
import { ErrorCode } from '../../api/errors.js';
import { ownMessageOf } from '../../common/errors.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { type Channel, OpenRequest } from './channel.js';

/** The official client counts its ids from 0. Ours are numbers too, since some servers take no others. */
const FIRST_ID = 1_000_000_000;

/** What can call a request off. */
export interface Abortable {
  readonly abortReason: Error | undefined;
  /** Sets the one listener. */
  whenAborted(listener: (reason: Error) => void): void;
}

/** A request as it goes on the wire. */
export interface Outgoing {
  method: string;
  params: JsonObject;
  headers?: Record<string, string> | undefined;
}

function resultOf({ result, error }: JsonObject): JsonObject | Error {
  if (error == null) return isObject(result) ? result : new Error('its reply has no result that is an object');
  const code = valueAt(error, 'code');
  const known = Number.isSafeInteger(code) ? (code as number) : ErrorCode.internalError;
  return new ProtocolError(known, ownMessageOf(error), valueAt(error, 'data'));
}

/**
 * The requests that go past the official client. It would refuse a whole list for one flaw, wait for ever on a stream
 * that has died, and cost more than all the rest of a call.
 */
export class OpenRequests {
  readonly #byId = new Map<number, OpenRequest>();
  #nextId = FIRST_ID;

  constructor(
    private readonly channel: Channel,
    private readonly hooks: { cancel(id: number, reason: Error): void; idle(): void },
  ) {}

  get size(): number {
    return this.#byId.size;
  }

  /** Sends a request once. Rejects with a `ProtocolError` if that is the server's answer. */
  send({ method, params, headers }: Outgoing, abortable: Abortable): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      if (abortable.abortReason) return reject(abortable.abortReason);
      const id = this.#nextId++;
      const message = { jsonrpc: '2.0', id, method, params } as JSONRPCRequest;
      const request = new OpenRequest(message, headers, (outcome) => {
        const result = outcome instanceof Error ? outcome : resultOf(outcome);
        if (result instanceof Error) reject(result);
        else resolve(result);
        this.#byId.delete(id);
        if (this.#byId.size === 0) this.hooks.idle();
      });
      this.#byId.set(id, request);
      abortable.whenAborted((reason) => {
        if (!request.isSettled) this.hooks.cancel(id, reason);
        request.settle(reason);
      });
      const { channel } = this;
      (channel.carry?.(request) ?? channel.transport.send(message)).catch((error: unknown) =>
        request.settle(error instanceof Error ? error : new Error(ownMessageOf(error))),
      );
    });
  }

  /** Takes a message if it answers one of these requests, even one that was given up. */
  take(message: JsonObject): boolean {
    const id = Number(message.id);
    if (message.method !== undefined || !(id >= FIRST_ID)) return false;
    this.#byId.get(id)?.settle(message);
    return true;
  }

  failAll(reason: Error): void {
    for (const request of [...this.#byId.values()]) request.settle(reason);
  }
}

/** Calls a request off after `ms`. */
export async function withTimeLimit<T>(ms: number, send: (abortable: Abortable) => Promise<T>): Promise<T> {
  let listener: ((reason: Error) => void) | undefined;
  const limit = {
    abortReason: undefined as Error | undefined,
    whenAborted: (given: typeof listener) => void (listener = given),
  };
  const timer = setTimeout(() => {
    limit.abortReason = new Error(`it gave no answer in ${ms / 1000} seconds`);
    listener?.(limit.abortReason);
  }, ms);
  try {
    return await send(limit);
  } finally {
    clearTimeout(timer);
  }
}
