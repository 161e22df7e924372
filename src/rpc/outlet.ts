import type { RpcError } from '../api/errors.js';
import type { Exchange, Origin } from './port.js';

/** Where the reply to an incoming message, and any related message, is written: its connection or its HTTP response. */
export interface Outlet {
  readonly origin?: Origin;
  /** Sends a request or a notification. Throws an `RpcError` if it cannot, but may drop what need not arrive. */
  send(json: string, mustArrive?: boolean): void;
  /** The error to send in place of a reply of this length, if there is no room for it. */
  refusalOfReply?(length: number, isError: boolean): RpcError | undefined;
  /** Called once for each incoming message: with its reply, or with nothing where it gets none. */
  reply(json?: string, error?: RpcError): void;
  pressure(): Promise<void> | undefined;
  /** Told of a request that stays open, so that it can cancel it when the sender leaves. */
  watch?(exchange: Exchange): void;
  /** Ends the HTTP response early, if the sender can come back for the rest. */
  closeStream?(): void;
}

/** An outlet that gathers the replies to a batch into one array. */
export function batchOutlet(outlet: Outlet, size: number): Outlet {
  const replies: string[] = [];
  let open = size;
  let gathered = 0;
  return {
    origin: outlet.origin,
    send: (json, mustArrive) => outlet.send(json, mustArrive),
    pressure: () => outlet.pressure(),
    watch: (exchange) => outlet.watch?.(exchange),
    refusalOfReply: (length, isError) => outlet.refusalOfReply?.(gathered + length, isError),
    reply(json) {
      gathered += json?.length ?? 0;
      if (json !== undefined) replies.push(json);
      if (--open === 0) outlet.reply(replies.length > 0 ? `[${replies.join(',')}]` : undefined);
    },
  };
}
