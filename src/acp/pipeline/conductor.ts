import { ErrorCode, RpcError } from '../../api/errors.js';
import type { Logger } from '../../api/log.js';
import { messageOf } from '../../common/errors.js';
import { deadEnd, type Exchange, type Port, through } from '../../rpc/port.js';
import { within } from '../../util/awaitable.js';
import { type Component, DeferredPort, type Neighbours, type Running } from './component.js';
import { PendingReplies } from './pending-replies.js';
import { Trace } from './trace.js';

/**
 * How long a component's failure may wait behind earlier messages on its way to the client. After that the chain
 * closes, and fails what is still open.
 */
const DRAIN_MS = 1000;

/** How a chain is run. */
export interface ChainSettings {
  readonly logger: Logger;
  /** A JSON Lines file that every message is appended to. */
  readonly trace?: string;
}

/** Components in a row. They start on the first `initialize`, and the first that fails ends them all. */
export class RunningChain implements Running {
  readonly fromClient: Port;
  readonly fromAgent = new DeferredPort();
  readonly #entry = new DeferredPort();
  readonly #pending: PendingReplies;
  readonly #trace: Trace | undefined;
  #started: Promise<(Running | undefined)[]> | undefined;
  #closed: Promise<void> | undefined;
  #ended: RpcError | undefined;

  constructor(
    private readonly components: readonly Component[],
    private readonly outside: Neighbours,
    private readonly settings: ChainSettings,
  ) {
    this.#trace = settings.trace === undefined ? undefined : new Trace(settings.trace, settings.logger);
    this.#pending = new PendingReplies(outside.client);
    this.fromClient = this.#pending.before(
      through(this.#entry, {
        request: (method, params, exchange) => this.#request(method, params, exchange),
        notify: (method, params) => {
          if (this.#started && !this.#ended) this.#entry.notify(method, params);
        },
      }),
    );
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  #request(method: string, params: unknown, exchange: Exchange): void {
    if (this.#ended) return exchange.reject(this.#ended);
    if (!this.#started && method !== 'initialize') {
      return exchange.reject(new RpcError(ErrorCode.invalidRequest, `Send initialize before ${method}`));
    }
    this.#started ??= this.#start();
    this.#entry.request(method, params, exchange);
  }

  async #start(): Promise<(Running | undefined)[]> {
    const { components, outside } = this;
    const names = ['client', ...components.map(({ name }) => name), 'successor'].map((name, at, all) =>
      all.indexOf(name) < at ? `${name} (${at})` : name,
    );
    const traced = (port: Port, from: number, to: number) =>
      this.#trace?.watch(port, names[from] ?? '', names[to] ?? '') ?? port;
    const stages = components.map((component) => {
      const client = new DeferredPort();
      return { component, client, agent: new DeferredPort(), pending: new PendingReplies(client) };
    });

    const running = await Promise.all(
      stages.map(async ({ component, pending, agent }) => {
        const fail = (error: RpcError) => {
          this.#fail(error);
          pending.failAll(error);
        };
        try {
          return await component.start({ client: pending.toClient, agent, fail });
        } catch (cause) {
          const message = `"${component.name}" could not start: ${messageOf(cause)}`;
          fail(new RpcError(ErrorCode.internalError, message, { component: component.name }));
          return undefined;
        }
      }),
    );
    if (this.#closed) return running;

    const tracked = stages.map(({ pending }, at) => pending.before(running[at]?.fromClient ?? deadEnd()));
    const towardsAgent = [...tracked, outside.agent];
    const towardsClient = [this.#pending.toClient, ...running.map((stage) => stage?.fromAgent ?? deadEnd())];
    const upstream = [...stages.map(({ client }) => client), this.fromAgent];
    const downstream = [this.#entry, ...stages.map(({ agent }) => agent)];
    upstream.forEach((port, at) => port.connect(traced(towardsClient[at] as Port, at + 1, at)));
    downstream.forEach((port, at) => port.connect(traced(towardsAgent[at] as Port, at, at + 1)));
    return running;
  }

  #fail(error: RpcError): void {
    if (this.#ended) return;
    this.#ended = error;
    this.settings.logger.error({}, error.message);
    void within(DRAIN_MS, this.#pending.settled())
      .then(() => this.close())
      .then(() => this.outside.fail(error));
  }

  async #close(): Promise<void> {
    this.#pending.failAll((this.#ended ??= new RpcError(ErrorCode.internalError, 'The connection has closed')));
    // Close from the agent's end, so that each component's last messages pass through those that still run.
    for (const stage of ((await this.#started) ?? []).toReversed()) await stage?.close();
    await this.#trace?.close();
  }
}

/** Components in a row, as one component. */
export function chainOf(
  name: string,
  components: readonly Component[],
  settings: ChainSettings,
): Component & { start(outside: Neighbours): RunningChain } {
  return { name, start: (outside) => new RunningChain(components, outside, settings) };
}
