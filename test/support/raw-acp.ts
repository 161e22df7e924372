import { EventEmitter, once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { connect, type ConnectOptions, type Program } from 'ferrule';
import { onTestFinished } from 'vitest';
import { cleanUp, closing } from './clean-up.js';
import { memoryLogger } from './logger.js';
import { envelope } from './mcp-messages.js';
import { inCheckout } from './paths.js';
import { startProcess } from './processes.js';

/** One end of a connection, played by a test message by message. */
export class RawEnd extends EventEmitter {
  readonly seen: any[] = [];
  readonly #taken = new Set<unknown>();
  #lastId = -1;

  constructor(
    input: Readable,
    readonly output: Writable,
  ) {
    super();
    this.setMaxListeners(0);
    output.on('error', () => undefined);
    createInterface({ input })
      .on('error', () => undefined)
      .on('line', (line) => {
        this.seen.push(JSON.parse(line));
        this.emit('message', this.seen.at(-1));
      });
  }

  send(message: object) {
    this.output.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  notify(method: string, params?: unknown) {
    this.send({ method, params });
  }

  update(sessionId: string, update: object) {
    this.notify('session/update', { sessionId, update });
  }

  /** Resolves to the whole reply. Ids begin at 0, which is easily taken for none. */
  request(method: string, params?: unknown) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    return Object.assign(
      this.next((message) => message.id === id && !message.method),
      { id },
    );
  }

  /** The first message with this method, or that fits, which no earlier call has given. */
  async next(wanted: string | ((message: any) => boolean)): Promise<any> {
    const fits = typeof wanted === 'string' ? (message: any) => message.method === wanted : wanted;
    for (let at = 0; ; at++) {
      if (at === this.seen.length) await once(this, 'message');
      const message = this.seen[at];
      if (this.#taken.has(message) || !fits(message)) continue;
      this.#taken.add(message);
      return message;
    }
  }

  /** Answers the next request with this method, and gives its params. */
  async answer(method: string, result: unknown) {
    const { id, params } = await this.next(method);
    this.send({ id, result });
    return params;
  }
}

/** A command whose process this test speaks for. */
export async function puppet() {
  const server = createServer({ noDelay: true }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const socket = once(server, 'connection').then(([connected]) => connected as Socket);
  const command = [
    process.execPath,
    inCheckout('test/support/fixtures/puppet.mjs'),
    String((server.address() as any).port),
  ];
  return { command, socket, end: async () => new RawEnd(await socket, await socket) };
}

/** Starts an agent or a proxy, which must exit when its stdin closes at the end of the test. */
export function startComponent(command: string[]) {
  const { child } = startProcess(command);
  const exited = once(child, 'exit');
  cleanUp(() => (child.stdin.end(), exited));
  return Object.assign(child, { exited });
}

/** Starts a command, and plays its client or its conductor. */
export function drive(command: string[]) {
  const child = startComponent(command);
  return Object.assign(new RawEnd(child.stdout, child.stdin), { child });
}

/** Our client, which closes with the test. */
export const openClient = async (agent: Program, options?: ConnectOptions) =>
  closing(await connect(agent, { logger: memoryLogger(), ...options }));

/** Our client, and an agent that the test plays. `around` puts a chain between them. */
export async function withRawAgent(
  greeting: any,
  { around = (agent) => agent, ...options }: ConnectOptions & { around?: (agent: string[]) => Program } = {},
) {
  const { command, end } = await puppet();
  const connecting = openClient(around(command), { protocolVersion: greeting.protocolVersion, ...options });
  const agent = await end();
  const initialize = await agent.answer('initialize', greeting);
  const client = await connecting;
  async function newSession(sessionId = 's', cwd = '/work') {
    const [session, params] = await Promise.all([
      client.newSession({ cwd }),
      agent.answer('session/new', { sessionId }),
    ]);
    return { session, servers: params.mcpServers };
  }
  return { client, agent, initialize, newSession };
}

let calls = 0;

/** Calls a tool over ACP, in the current shape. */
export const callOverAcp = (agent: RawEnd, serverId: string, name: string, extra?: object) =>
  agent.request('mcp/message', {
    serverId,
    requestId: `r${++calls}`,
    method: 'tools/call',
    params: { name, arguments: {}, _meta: { ...envelope(), progressToken: 'p' } },
    ...extra,
  });
