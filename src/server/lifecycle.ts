import { PassThrough, type Readable } from 'node:stream';
import type { Component } from '../acp/pipeline/component.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import { messageOf } from '../common/errors.js';
import { lastResortMs, patienceMs } from '../common/limits.js';
import { outliveStderr } from '../common/log.js';
import type { PeerSettings } from '../rpc/peer.js';
import { type Frontend, serve } from '../transport/serve.js';
import { claimStdout, stdioLink } from '../transport/stdio.js';
import { within } from '../util/awaitable.js';
import { refuseInWorkerd } from '../util/workerd.js';

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

/** Everything in this process that listens, so that a signal ends the process only when all have closed. */
const listening = new Set<Lifecycle>();

let hasStdio = false;

/** Whether anything in this process listens on stdio. A second listener would answer each request again. */
export const isStdioTaken = (): boolean => hasStdio;

function stopHearingSignals(): void {
  for (const signal of SIGNALS) process.off(signal, onSignal);
  process.off('SIGHUP', onHangUp);
}

/** Many programs take SIGHUP to mean "reload", so it is left to one that has a handler of its own. */
function onHangUp(): void {
  process.off('SIGHUP', onHangUp);
  if (process.listenerCount('SIGHUP') === 0) onSignal('SIGHUP');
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
  readonly #giveUp = new AbortController();
  #lease: Promise<() => Promise<void>> | undefined;
  #closed: Promise<void> | undefined;

  /** `lease` starts the services that must be up before the first request. */
  constructor(
    private readonly settings: PeerSettings,
    private readonly lease?: (signal: AbortSignal) => Promise<() => Promise<void>>,
  ) {}

  get isClosing(): boolean {
    return this.#closed !== undefined;
  }

  /** Starts the services, once. After a failure, the next call tries again. */
  async start(): Promise<void> {
    if (this.#closed) throw new Error('It has been closed. Create a new one.');
    outliveStderr();
    await (this.#lease ??= this.lease?.(this.#giveUp.signal).catch((error: unknown) => {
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
      ...component,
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
        const close = (deadline?: number) => {
          this.#transports.delete(end);
          return running.close(deadline);
        };
        return { fromClient: running.fromClient, fromAgent: running.fromAgent, close };
      },
    };
  }

  /** Closes on SIGTERM, SIGINT and SIGHUP. */
  hearSignals(): void {
    if (listening.size === 0) {
      for (const signal of SIGNALS) process.on(signal, onSignal);
      process.prependListener('SIGHUP', onHangUp);
    }
    listening.add(this);
  }

  /** Serves on stdio. The process ends when stdin does, or when a component of its chain fails. */
  async listenOnStdio(frontend: Frontend): Promise<void> {
    refuseInWorkerd('serve stdio', 'Export { fetch: server.fetch }.');
    if (hasStdio) throw new Error('This process is already listening on stdio');
    hasStdio = true;
    claimStdout();
    const input = await this.#startOnStdio();
    const link = stdioLink(this.settings.limits, input);
    const served = serve(link, frontend, this.settings, (failure) => this.#exit(failure !== undefined));
    this.add(() => served.close().finally(() => process.stdin.destroy()));
    this.hearSignals();
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  /** Starts the services, and gives the input to serve. If they take long, stdin is read ahead to learn of its end. */
  async #startOnStdio(): Promise<Readable> {
    const { limits } = this.settings;
    const starting = this.start();
    if (await within(patienceMs(limits), starting)) return starting.then(() => process.stdin);
    const input = process.stdin.pipe(new PassThrough());
    const onEnd = async () => {
      // A script may have piped its requests in, and still be waiting for the replies.
      if (await within(input.readableLength > 0 ? lastResortMs(limits) : 0, starting)) return;
      this.#giveUp.abort(new Error('stdin ended before the services had started'));
      this.#exit(true);
    };
    process.stdin.once('end', () => void onEnd());
    await starting.catch((error: unknown) => {
      process.stdin.destroy();
      throw error;
    });
    return input;
  }

  /** Closes, and ends the process. Output that its reader never took is a failure too. */
  #exit(hasFailed: boolean): void {
    if (this.#closed) return;
    void this.close().finally(() => process.exit(hasFailed || process.stdout.writableLength > 0 ? 1 : undefined));
  }

  async #close(): Promise<void> {
    if (!(await within(patienceMs(this.settings.limits), this.#lease)))
      this.#giveUp.abort(new Error('It was closed before its services had started'));
    const release = await this.#lease?.catch(() => undefined);
    const report = (err: unknown) => this.settings.logger.error({ err }, `Closing failed: ${messageOf(err)}`);
    await Promise.all([...this.#transports].map((close) => close().catch(report)));
    await release?.();
    if (listening.delete(this) && listening.size === 0) stopHearingSignals();
  }
}
