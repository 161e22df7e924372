import type { JSONRPCRequest, Transport } from '@modelcontextprotocol/client';
import type { JsonObject } from '../../util/json.js';

/** A request to a mounted server that has no reply yet. */
export class OpenRequest {
  isSettled = false;
  #onSettled: ((wasAnswered: boolean) => void) | undefined;

  constructor(
    readonly message: JSONRPCRequest,
    /** What goes with it over HTTP. */
    readonly headers: Record<string, string> | undefined,
    private readonly onOutcome: (outcome: JsonObject | Error) => void,
  ) {}

  /** Sets the one listener, with which a channel lets go of what it holds for the request. */
  whenSettled(listener: (wasAnswered: boolean) => void): void {
    this.#onSettled = listener;
  }

  /** Ends it with the server's reply, or with the reason why none will come. */
  settle(outcome: JsonObject | Error): void {
    if (this.isSettled) return;
    this.isSettled = true;
    this.onOutcome(outcome);
    this.#onSettled?.(!(outcome instanceof Error));
  }
}

/** An open transport to a mounted server. */
export interface Channel {
  readonly transport: Transport;
  /** How the server ended, where it is known to have. */
  readonly ending?: string;
  /** Sends a request in place of the transport, and rejects as soon as it is plain that no reply will come. */
  carry?(request: OpenRequest): Promise<void>;
  close(): Promise<void>;
}

/** Hears of trouble with the streams on which a server announces changes. */
export interface StreamListener {
  /** A stream is open again, and what was announced meanwhile is lost. */
  reopened(): void;
  /** The server has refused a stream, as it would if it no longer knew this client. */
  refused(): void;
}

/** One way to reach and greet a server. */
export interface Approach {
  readonly negotiation: 'auto' | 'legacy';
  /** Whether it is worth a try after the one before it has failed so. By default it is. */
  follows?(failure: unknown): boolean;
  /** What to warn of if it works, before that failure. */
  readonly warning?: string;
  open(listener: StreamListener): Channel | Promise<Channel>;
}

/** Where a mounted server is. */
export interface Source {
  readonly kind: 'factory' | 'command' | 'url';
  /** What to call it until it says its name. It holds no secret. */
  readonly name: string;
  readonly url?: URL;
  /** They are tried in turn. */
  readonly approaches: readonly Approach[];
  /** How long it may give no sign of life while a request is open. */
  readonly stallMs: number;
}

/** A server that is gone or silent. The message follows its name. */
export class Outage extends Error {}
