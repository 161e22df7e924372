import { ErrorCode, RpcError } from '../../api/errors.js';
import { lateAtShutdown, messageOf } from '../../common/errors.js';
import { patienceMs } from '../../common/limits.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { deadEnd, type Exchange, type Port, through } from '../../rpc/port.js';
import { deferred, msUntil, within } from '../../util/awaitable.js';
import { type Component, DeferredPort, type Outside, type Running } from './component.js';
import type { Loss } from './loss.js';
import { PendingReplies } from './pending-replies.js';
import { ChainTrace } from './trace.js';

/**
 * How long a component's failure may wait behind earlier messages while none of them reaches the client. After that
 * the chain closes, and fails what is still open.
 */
const DRAIN_MS = 1000;
/** How long components get to close in order, though the deadline has passed. */
const IN_ORDER_MS = 1000;

/** How a chain is run. */
export interface ChainSettings extends Pick<PeerSettings, 'limits' | 'logger'> {
  /** A JSON Lines file that every message is appended to. */
  readonly trace?: string;
}

/** Components in a row. They start on the first `initialize`, and the first that fails ends them all. */
export class RunningChain implements Running {
  readonly fromClient: Port;
  readonly fromAgent = new DeferredPort();
  readonly #entry = new DeferredPort();
  readonly #pending: PendingReplies;
  readonly #trace: ChainTrace | undefined;
  readonly #closing = deferred();
  readonly #giveUp = new AbortController();
  #started: Promise<(Running | undefined)[]> | undefined;
  #closed: Promise<void> | undefined;
  #ended: RpcError | undefined;

  constructor(
    private readonly components: readonly Component[],
    private readonly outside: Outside,
    private readonly settings: ChainSettings,
  ) {
    this.#trace = settings.trace === undefined ? undefined : new ChainTrace(settings.trace, settings.logger);
    this.#pending = new PendingReplies(outside.client, settings.logger);
    this.fromClient = this.#pending.before(
      through(this.#entry, {
        request: (method, params, exchange) => this.#request(method, params, exchange),
        notify: (method, params) => {
          if (this.#started && !this.#ended) this.#entry.notify(method, params);
        },
      }),
    );
  }

  /** Hears that the chain will close, once its open requests have had their time. */
  drain(): Promise<void> {
    if (this.#trace) this.#trace.isClosing = true;
    return Promise.resolve();
  }

  /** Drains, and gives open turns `limits.shutdownMs`. One in v2 has no open request that would be waited for. */
  async finishTurns(): Promise<void> {
    const { shutdownMs } = this.settings.limits;
    await this.drain();
    if (!(await within(shutdownMs, this.#pending.settled()))) this.#pending.failAll(lateAtShutdown(shutdownMs));
  }

  close(deadline = performance.now() + this.settings.limits.shutdownMs): Promise<void> {
    return (this.#closed ??= this.#close(deadline));
  }

  /** Takes a loss on the connection that the chain is served on. */
  lose(loss: Loss): void {
    this.#pending.lose(loss);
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
    const { components, outside, settings } = this;
    const names = ['client', ...components.map(({ name }) => name), 'successor'].map((name, at, all) =>
      all.indexOf(name) < at ? `${name} (${at})` : name,
    );
    if (this.#trace) this.#trace.lanes = names;
    const traced = (port: Port, from: number, to: number) =>
      this.#trace?.watch(port, names[from] ?? '', names[to] ?? '') ?? port;
    const stages = components.map((component) => {
      const client = new DeferredPort();
      return { component, client, agent: new DeferredPort(), pending: new PendingReplies(client, settings.logger) };
    });

    const running = await Promise.all(
      stages.map(async ({ component, pending, agent }) => {
        const fail = (error: RpcError) => {
          this.#fail(error);
          pending.failAll(error);
        };
        try {
          const lose = (loss: Loss) => pending.lose(loss);
          const [{ auth }, gaveUp] = [outside, this.#giveUp.signal];
          return await component.start({ client: pending.toClient, agent, auth, fail, lose, gaveUp });
        } catch (cause) {
          const message = `"${component.name}" could not start: ${messageOf(cause)}`;
          fail(new RpcError(ErrorCode.internalError, message, { component: component.name }));
          return undefined;
        }
      }),
    );
    if (this.#closed) return running;

    const tracked = stages.map(({ pending }, at) => pending.before(running[at]?.fromClient ?? deadEnd()));
    // What comes after the chain is named by whoever runs it.
    let isWithSuccessor = false;
    const successor = through(outside.agent, {
      request(method, params, exchange) {
        isWithSuccessor ||= method === 'initialize';
        outside.agent.request(method, params, exchange);
      },
    });
    const towardsAgent = [...tracked, successor];
    const towardsClient = [this.#pending.toClient, ...running.map((stage) => stage?.fromAgent ?? deadEnd())];
    const upstream = [...stages.map(({ client }) => client), this.fromAgent];
    const downstream = [this.#entry, ...stages.map(({ agent }) => agent)];
    upstream.forEach((port, at) => port.connect(traced(towardsClient[at] as Port, at + 1, at)));
    downstream.forEach((port, at) => port.connect(traced(towardsAgent[at] as Port, at, at + 1)));
    const nameTheSilent = () => {
      const silent = stages.findLast(({ pending }) => pending.owes('initialize'))?.component;
      if (silent && !isWithSuccessor)
        settings.logger.warn(
          {},
          `"${silent.name}" has not answered initialize after ${patienceMs(settings.limits)} ms. Still waiting.`,
        );
    };
    const timer = setTimeout(nameTheSilent, patienceMs(settings.limits)).unref();
    void this.#closing.promise.then(() => clearTimeout(timer));
    return running;
  }

  #fail(error: RpcError): void {
    if (this.#ended) return;
    this.#ended = error;
    this.settings.logger.error({}, error.message);
    void Promise.race([this.#drain(), this.#closing.promise])
      .then(() => this.close())
      .then(() => this.outside.fail(error));
  }

  /** Waits until the client has had all that came before a failure, for as long as it is the client that is slow. */
  async #drain(): Promise<void> {
    const pending = this.#pending;
    for (let isDone = false; !isDone;) {
      const { passed } = pending;
      const isSettled = await within(DRAIN_MS, Promise.race([pending.settled(), this.#closing.promise]));
      const pressure = this.outside.client.pressure();
      await pressure;
      isDone = isSettled || (!pressure && pending.passed === passed);
    }
  }

  async #close(deadline: number): Promise<void> {
    void this.drain();
    this.#closing.resolve();
    this.#pending.failAll((this.#ended ??= new RpcError(ErrorCode.internalError, 'The connection has closed')));
    if (!(await within(msUntil(deadline, IN_ORDER_MS), this.#started)))
      this.#giveUp.abort(new Error('the chain closed first'));
    const stages = (await this.#started) ?? [];
    const inOrderUntil = performance.now() + msUntil(deadline, IN_ORDER_MS);
    // Close from the agent's end, so that each component's last messages pass through those that still run.
    const closing = [];
    for (const stage of stages.toReversed()) {
      closing.push(stage?.close(deadline));
      await within(msUntil(inOrderUntil), closing.at(-1));
    }
    await Promise.all(closing.map(async (closed) => closed));
    this.#trace?.close();
  }
}

/** Components in a row, as one component. */
export function chainOf(name: string, components: readonly Component[], settings: ChainSettings): Component {
  const { command, isElsewhere } = components.at(-1) ?? {};
  return { name, command, isElsewhere, start: (outside) => new RunningChain(components, outside, settings) };
}
