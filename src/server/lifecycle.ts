import type { Component } from '../acp/pipeline/component.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import { messageOf } from '../common/errors.js';
import type { PeerSettings } from '../rpc/peer.js';
import { type Frontend, serve } from '../transport/serve.js';
import { claimStdout, stdioLink } from '../transport/stdio.js';

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

/** Everything in this process that listens, so that a signal ends the process only when all have closed. */
const listening = new Set<Lifecycle>();

let hasStdio = false;

/** Whether anything in this process listens on stdio. A second listener would answer each request again. */
export const isStdioTaken = (): boolean => hasStdio;

function stopHearingSignals(): void {
  for (const signal of SIGNALS) process.off(signal, onSignal);
}

/** Closes everything that listens. It removes our handlers first, so that a second signal ends the process at once. */
function onSignal(signal: NodeJS.Signals): void {
  stopHearingSignals();
  // A program with a handler of its own decides for itself when to exit.
  const shouldExit = process.listenerCount(signal) === 0;
  void Promise.allSettled([...listening].map((lifecycle) => lifecycle.close())).then(
    () => shouldExit && process.exit(),
  );
}

/**
 * Tracks what a server, an agent or a conductor has open, and closes it: first the transports, and then the services.
 */
export class Lifecycle {
  readonly #transports = new Set<() => Promise<void>>();
  #lease: Promise<() => Promise<void>> | undefined;
  #closed: Promise<void> | undefined;

  /** `lease` starts the services that must be up before the first request. */
  constructor(
    private readonly settings: PeerSettings,
    private readonly lease?: () => Promise<() => Promise<void>>,
  ) {}

  get isClosing(): boolean {
    return this.#closed !== undefined;
  }

  /** Starts the services, once. After a failure, the next call tries again. */
  async start(): Promise<void> {
    if (this.#closed) throw new Error('It has been closed. Create a new one.');
    await (this.#lease ??= this.lease?.().catch((error: unknown) => {
      this.#lease = undefined;
      throw error;
    }));
  }

  /** Adds a transport, to be closed before the services stop. */
  add(close: () => Promise<void>): void {
    this.#transports.add(close);
  }

  /** Wraps a component for use in other chains, so that each running copy of it ends when this closes. */
  own(component: Component): Component {
    return {
      name: component.name,
      start: async (neighbours) => {
        if (this.#closed) throw new Error('it has been closed');
        const running = await component.start(neighbours);
        const end = () => {
          neighbours.fail(
            new RpcError(ErrorCode.internalError, `"${component.name}" was closed`, { component: component.name }),
          );
          return running.close();
        };
        this.add(end);
        const close = () => {
          this.#transports.delete(end);
          return running.close();
        };
        return { fromClient: running.fromClient, fromAgent: running.fromAgent, close };
      },
    };
  }

  /** Closes on SIGTERM and SIGINT. */
  hearSignals(): void {
    if (listening.size === 0) for (const signal of SIGNALS) process.on(signal, onSignal);
    listening.add(this);
  }

  /** Serves on stdio. The process ends when stdin does, or when a component of its chain fails. */
  async listenOnStdio(frontend: Frontend): Promise<void> {
    if (hasStdio) throw new Error('This process is already listening on stdio');
    hasStdio = true;
    claimStdout();
    await this.start();
    const served = serve(stdioLink(this.settings.limits), frontend, this.settings, (failure) => {
      if (!this.#closed) void this.close().finally(() => process.exit(failure ? 1 : undefined));
    });
    this.add(() => served.close().finally(() => process.stdin.destroy()));
    this.hearSignals();
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    const release = await this.#lease?.catch(() => undefined);
    const report = (err: unknown) => this.settings.logger.error({ err }, `Closing failed: ${messageOf(err)}`);
    await Promise.all([...this.#transports].map((close) => close().catch(report)));
    await release?.();
    if (listening.delete(this) && listening.size === 0) stopHearingSignals();
  }
}
