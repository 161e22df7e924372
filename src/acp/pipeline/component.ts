import type { Awaitable } from '../../util/awaitable.js';
import type { RpcError } from '../../api/errors.js';
import type { Exchange, Port } from '../../rpc/port.js';

/** What stands on either side of a component. */
export interface Neighbours {
  readonly client: Port;
  readonly agent: Port;
  /** Reports that the component cannot go on. */
  fail(error: RpcError): void;
}

/** A component that has started: where its neighbours send to. */
export interface Running {
  readonly fromClient: Port;
  readonly fromAgent: Port;
  close(): Promise<void>;
}

/** One stage between a client and an agent: a module, a child process, the bridge, or a whole chain of them. */
export interface Component {
  readonly name: string;
  start(neighbours: Neighbours): Awaitable<Running>;
}

/** A port that keeps its messages, in order, until `connect` gives it a target. */
export class DeferredPort implements Port {
  #target: Port | undefined;
  readonly #held: ((target: Port) => void)[] = [];

  connect(target: Port): void {
    for (const deliver of this.#held) deliver(target);
    this.#held.length = 0;
    this.#target = target;
  }

  request(method: string, params: unknown, exchange: Exchange): void {
    if (this.#target) this.#target.request(method, params, exchange);
    else this.#held.push((target) => target.request(method, params, exchange));
  }

  notify(method: string, params: unknown): void {
    if (this.#target) this.#target.notify(method, params);
    else this.#held.push((target) => target.notify(method, params));
  }

  pressure(): Promise<void> | undefined {
    return this.#target?.pressure();
  }
}
