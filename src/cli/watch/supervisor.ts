import { type ChildProcess, fork } from 'node:child_process';
import { watch as watchFolder } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { DEFAULT_LIMITS } from '../../common/limits.js';
import type { Link } from '../../transport/link.js';
import { StreamLink } from '../../transport/stream-link.js';
import { within } from '../../util/awaitable.js';
import { isDownload } from '../document-flags.js';
import { Exit, UsageError } from '../failure.js';
import { locate } from '../module-file.js';
import { findProgram } from '../programs.js';
import { checkRunFlags, type RunFlags } from '../serve.js';
import { keptToken } from '../serve-port.js';
import { exit, note } from '../terminal.js';
import { ClientKeeper } from './client-keeper.js';

/** Editors save a file in several steps. */
const SETTLE_MS = 100;
/** Long enough for open requests to end, and then for `@OnStop`. */
const STOP_MS = 2 * DEFAULT_LIMITS.shutdownMs;

/** Runs a module in a child process, and replaces that when one of its files changes. */
class Supervisor {
  readonly #files = new Set<string>();
  readonly #folders = new Set<string>();
  readonly #keeper: ClientKeeper | undefined;
  readonly #env: NodeJS.ProcessEnv;
  #child: { process: ChildProcess; ended: Promise<unknown> } | undefined;
  /** The latest stop or start of the child. Each waits for the one before it. */
  #turn: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #isEnding = false;

  constructor(
    private readonly job: string,
    isOnStdio: boolean,
  ) {
    this.#env = { ...process.env, ...(!isOnStdio && keptToken()) };
    if (isOnStdio) this.#keeper = new ClientKeeper(() => void within(STOP_MS, this.#idle()).then(() => this.end()));
  }

  /** Folders are watched, since many editors replace a file to save it. */
  watch(file: string): void {
    const folder = dirname(file);
    this.#files.add(file);
    if (this.#folders.has(folder)) return;
    this.#folders.add(folder);
    watchFolder(folder, (_event, name) => this.#changed(join(folder, name ?? ''))).on('error', () =>
      this.#folders.delete(folder),
    );
  }

  restart(): void {
    const next = this.#turn.then(() => this.#stop()).then(() => this.#start());
    this.#turn = next;
    this.#keeper?.switchTo(next);
  }

  async end(): Promise<never> {
    this.#isEnding = true;
    await this.#turn.then(() => this.#stop());
    return exit(Exit.ok);
  }

  async #idle(): Promise<void> {
    await this.#keeper?.idle();
  }

  #changed(file: string): void {
    // While the child is down any source file counts, since it may be the missing one that made it fail.
    if (!this.#files.has(file) && (this.#child || !/\.([cm]?[jt]s|json|ya?ml)$/.test(file))) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      note(`Restarting: ${relative('.', file)} has changed.`);
      this.restart();
    }, SETTLE_MS);
  }

  #start(): Link | undefined {
    if (this.#isEnding) return undefined;
    const pipe = this.#keeper ? 'pipe' : 'ignore';
    const child = fork(new URL(import.meta.resolve('#watched-child')), [this.job], {
      stdio: [pipe, pipe, 'inherit', 'ipc'],
      env: this.#env,
    });
    child.on('message', (file) => typeof file === 'string' && this.watch(file));
    const ended = new Promise((resolve) => child.on('exit', resolve)).then(() => {
      this.#child = undefined;
      if (!child.killed && !this.#isEnding) note('Waiting for a change.');
    });
    this.#child = { process: child, ended };
    return child.stdout && child.stdin ? new StreamLink(child.stdout, child.stdin, DEFAULT_LIMITS) : undefined;
  }

  async #stop(): Promise<void> {
    if (!this.#child) return;
    const { process: child, ended } = this.#child;
    child.kill();
    if (!(await within(STOP_MS, ended))) child.kill('SIGKILL');
    await ended;
  }
}

/** `ferrule run --watch`. */
export function watch(file: string, agent: string[], flags: RunFlags): void {
  // Bad flags are refused at once, since no change to a file could mend them.
  checkRunFlags(agent, flags);
  if (agent.length > 0) findProgram(agent, 'agent');
  if (isDownload(file)) throw new UsageError('--watch follows files, and cannot follow a URL. Leave it out.');
  const path = locate(file);

  const supervisor = new Supervisor(JSON.stringify([file, agent, flags]), flags.port === undefined);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => void supervisor.end());
  supervisor.watch(path);
  supervisor.restart();
}
