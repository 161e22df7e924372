import { randomUUID } from 'node:crypto';
import { Redis } from 'ioredis';
import type { StoreUser } from '../../api/backend.js';
import { ErrorCode } from '../../api/errors.js';
import { messageOf, Refusal } from '../../common/errors.js';
import { deferred, within } from '../../util/awaitable.js';
import { valueAt } from '../../util/json.js';

/** How long a Redis that has stopped answering can hold a request, or the start. */
const TIMEOUT_MS = 3000;
const RECONNECT_MS = 250;

/** Keeps a connection out of database 0, which ioredis would fall back on if Redis refused the one in the URL. */
export function inOwnDatabase(connection: Redis): Redis {
  return connection.on(
    'error',
    (error) => valueAt(error, 'command', 'name') === 'select' && connection.disconnect(true),
  );
}

/** One connection for commands and one for messages. While either is down, nothing waits for it. */
export class Connections {
  readonly commands: Redis;
  readonly #subscriber: Redis;
  readonly #channel: string;
  /** Goes before each message that we publish, so that we can skip it when Redis sends it back to us. */
  readonly #senderId = `${randomUUID()} `;
  readonly #firstOutcome = deferred();
  #isSubscribed = false;
  #lastFailure: string | undefined;
  #state: 'starting' | 'up' | 'down' | 'closed' = 'starting';

  constructor(
    url: string,
    prefix: string,
    private readonly user: StoreUser,
  ) {
    this.commands = new Redis(url, {
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
      commandTimeout: TIMEOUT_MS,
      connectTimeout: TIMEOUT_MS,
      retryStrategy: () => RECONNECT_MS,
      // After a failover, the old primary answers as a replica until we connect again.
      reconnectOnError: ({ message }) => message.startsWith('READONLY'),
    });
    // Channels are common to all of a server's databases.
    this.#channel = `${prefix}:messages:${this.commands.options.db ?? 0}`;
    this.#subscriber = this.commands.duplicate();
    for (const connection of [this.commands, this.#subscriber]) {
      inOwnDatabase(connection).on('error', (error) => this.#down(messageOf(error)));
      connection.on('close', () => this.#down('the connection was closed'));
    }
    this.commands.on('ready', () => this.#up());
    this.#subscriber.on('ready', () => void this.#subscribe());
    this.#subscriber.on('close', () => (this.#isSubscribed = false));
    this.#subscriber.on('message', (_channel: string, text: string) => {
      if (!text.startsWith(this.#senderId)) user.onMessage(text.slice(text.indexOf(' ') + 1));
    });
  }

  get isUp(): boolean {
    return this.#state === 'up';
  }

  /** Resolves when the first attempt to connect has ended, either way. */
  async attempted(): Promise<void> {
    if (!(await within(TIMEOUT_MS, this.#firstOutcome.promise))) this.#down('it does not answer');
  }

  /** Runs commands. The caller learns that the backend failed, and the log learns why. */
  async use<T>(work: () => Promise<T>): Promise<T> {
    try {
      if (this.isUp) return await work();
    } catch (error) {
      const failure = `A Redis command failed: ${messageOf(error)}`;
      // A Redis that is full or silent fails every command in the same way.
      if (this.isUp) this.user.logger[failure === this.#lastFailure ? 'debug' : 'error']({}, failure);
      this.#lastFailure = failure;
    }
    throw new Refusal(503, ErrorCode.internalError, 'This needs Redis, which is unavailable. Try again shortly.');
  }

  async publish(text: string): Promise<void> {
    await this.use(() => this.commands.publish(this.#channel, this.#senderId + text));
  }

  async close(): Promise<void> {
    const { isUp } = this;
    this.#state = 'closed';
    // Replies come in order, so this waits for what is under way.
    if (isUp) await this.commands.ping().catch(() => undefined);
    this.commands.disconnect();
    this.#subscriber.disconnect();
  }

  async #subscribe(): Promise<void> {
    try {
      await this.#subscriber.subscribe(this.#channel);
      this.#isSubscribed = true;
      this.#up();
    } catch (error) {
      this.#down(messageOf(error));
      if (this.#subscriber.status === 'ready') this.#subscriber.disconnect(true);
    }
  }

  #up(): void {
    const was = this.#state;
    if (was === 'closed' || !this.#isSubscribed || this.commands.status !== 'ready') return;
    this.#state = 'up';
    this.#firstOutcome.resolve();
    if (was !== 'down') return;
    this.user.logger.info({}, 'Redis is back');
    this.user.onReconnect();
  }

  #down(cause: string): void {
    if (this.#state === 'down' || this.#state === 'closed') return;
    this.#state = 'down';
    this.#firstOutcome.resolve();
    const { host = '', port = '' } = this.commands.options;
    this.user.logger.error(
      {},
      `Redis at ${host}:${port} is unavailable (${cause}). What needs it fails until it is back.`,
    );
  }
}
