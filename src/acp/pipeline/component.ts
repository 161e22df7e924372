import type { Awaitable } from '../../util/awaitable.js';
import type { Auth } from '../../api/built-ins.js';
import type { RpcError } from '../../api/errors.js';
import type { Exchange, Port } from '../../rpc/port.js';
import type { CommandSpec } from '../../transport/command.js';
import type { Loss } from './loss.js';

/** What stands on either side of a chain. */
export interface Outside {
  readonly client: Port;
  readonly agent: Port;
  /** Who opened the connection, if it came over the network. */
  readonly auth?: Auth;
  /** Reports that it cannot go on. */
  fail(error: RpcError): void;
}

/** What stands on either side of a component, in a chain. */
export interface Neighbours extends Outside {
  /** Reports a notification that will not reach the client, at the place among the messages where it would have. */
  lose(loss: Loss): void;
  /** Aborts when the chain is closing, and has given up waiting for the component to start. */
  readonly gaveUp: AbortSignal;
}

/** A component that has started: where its neighbours send to. */
export interface Running {
  readonly fromClient: Port;
  readonly fromAgent: Port;
  /** `deadline` is when waiting for messages must end, as a value of `performance.now()`. A whole chain shares one. */
  close(deadline?: number): Promise<void>;
}

/** One stage between a client and an agent: a module, a child process, the bridge, or a whole chain of them. */
export interface Component {
  readonly name: string;
  /** The command of the agent that it is, or that it ends in. */
  readonly command?: CommandSpec;
  /** Whether that agent is on another machine, and so cannot reach this one's loopback. */
  readonly isElsewhere?: boolean;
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
