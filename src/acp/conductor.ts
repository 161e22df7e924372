import { ErrorCode, messageOf, RpcError } from '../api/errors.js';
import type { Logger } from '../api/log.js';
import { deadEnd, type Exchange, type Port } from '../rpc/port.js';
import { type Component, type Neighbours, type Running, Wire } from './component.js';
import { Trace } from './trace.js';

/** How a chain is run. */
export interface ChainSettings {
  readonly logger: Logger;
  /** A JSON Lines file that every message is appended to. */
  readonly trace?: string;
}

/** Components in a row. They start on the first `initialize`, and the first that fails ends them all. */
export class RunningChain implements Running {
  readonly fromClient: Port;
  readonly fromAgent = new Wire();
  readonly #entry = new Wire();
  /** The client's requests that are somewhere in the chain. */
  readonly #open = new Set<Exchange>();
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
    this.fromClient = {
      request: (method, params, exchange) => this.#request(method, params, exchange),
      notify: (method, params) => {
        if (this.#started && !this.#ended) this.#entry.notify(method, params);
      },
      pressure: () => this.#entry.pressure(),
    };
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
    this.#open.add(exchange);
    const tracked = exchange.derive((error, result) => {
      this.#open.delete(exchange);
      exchange.settle(error, result);
    });
    this.#entry.request(method, params, tracked);
  }

  async #start(): Promise<(Running | undefined)[]> {
    const { components, outside } = this;
    const names = ['client', ...components.map(({ name }) => name), 'successor'].map((name, at, all) =>
      all.indexOf(name) < at ? `${name} (${at})` : name,
    );
    const traced = (port: Port, from: number, to: number) =>
      this.#trace?.watch(port, names[from] ?? '', names[to] ?? '') ?? port;
    const stages = components.map((component) => ({ component, client: new Wire(), agent: new Wire() }));

    const running = await Promise.all(
      stages.map(async ({ component, client, agent }) => {
        try {
          return await component.start({ client, agent, fail: (error) => this.#fail(error) });
        } catch (cause) {
          const message = `"${component.name}" could not start: ${messageOf(cause)}`;
          this.#fail(new RpcError(ErrorCode.internalError, message, { component: component.name }));
          return undefined;
        }
      }),
    );
    if (this.#ended) return running;

    const towardsAgent = [...running.map((stage) => stage?.fromClient ?? deadEnd()), outside.agent];
    const towardsClient = [outside.client, ...running.map((stage) => stage?.fromAgent ?? deadEnd())];
    const upstream = [...stages.map(({ client }) => client), this.fromAgent];
    const downstream = [this.#entry, ...stages.map(({ agent }) => agent)];
    upstream.forEach((wire, at) => wire.connect(traced(towardsClient[at] as Port, at + 1, at)));
    downstream.forEach((wire, at) => wire.connect(traced(towardsAgent[at] as Port, at, at + 1)));
    return running;
  }

  #fail(error: RpcError): void {
    if (this.#ended) return;
    this.#ended = error;
    this.settings.logger.error({}, error.message);
    // What the component sent before it failed is still on its way through the handlers.
    setImmediate(() => void this.close().then(() => this.outside.fail(error)));
  }

  async #close(): Promise<void> {
    const reason = (this.#ended ??= new RpcError(ErrorCode.internalError, 'The connection has closed'));
    for (const exchange of this.#open) exchange.reject(reason);
    this.#open.clear();
    await Promise.all(((await this.#started) ?? []).map(async (stage) => stage?.close()));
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
