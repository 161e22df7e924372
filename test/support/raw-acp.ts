import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { connect, type ConnectOptions, type Program } from 'ferrule';
import { onTestFinished } from 'vitest';
import { fixture } from '../acp/commands.js';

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
  const command = [process.execPath, fixture('puppet.mjs'), String((server.address() as any).port)];
  return { command, socket, end: async () => new RawEnd(await socket, await socket) };
}

/** Starts a command, which ends with the test. */
export function start([command, ...args]: string[]) {
  const child = spawn(command, args);
  child.stderr.resume();
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.stdin.end();
    await exited;
  });
  return Object.assign(child, { exited });
}

/** Starts a command, and plays its client or its conductor. */
export function drive(command: string[]) {
  const child = start(command);
  return Object.assign(new RawEnd(child.stdout, child.stdin), { child });
}

/** A logger that keeps its lines. */
export function logs() {
  const lines: string[] = [];
  const keep = (_fields: unknown, message: string) => void lines.push(message);
  return { lines, logger: { debug: keep, info: keep, warn: keep, error: keep } };
}

/** Closes something when the test ends. */
export function closing<T extends { close(): unknown }>(open: T): T {
  onTestFinished(async () => void (await open.close()));
  return open;
}

export const open = async (agent: Program, options?: ConnectOptions) =>
  closing(await connect(agent, { logger: logs().logger, ...options }));

export const V1 = {
  protocolVersion: 1,
  agentCapabilities: {
    loadSession: true,
    mcpCapabilities: { acp: true },
    sessionCapabilities: { resume: {}, fork: {}, close: {} },
  },
};
export const V2 = {
  protocolVersion: 2,
  info: { name: 'raw', version: '1' },
  capabilities: { session: { mcp: { acp: {} }, fork: {} } },
};

/** Our client, and an agent that the test plays. `around` puts a chain between them. */
export async function withRawAgent(
  greeting: any,
  { around = (agent) => agent, ...options }: ConnectOptions & { around?: (agent: string[]) => Program } = {},
) {
  const { command, end } = await puppet();
  const connecting = open(around(command), { protocolVersion: greeting.protocolVersion, ...options });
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

export const chunk = (text: string, messageId?: string) => ({
  sessionUpdate: 'agent_message_chunk',
  content: { type: 'text', text },
  ...(messageId && { messageId }),
});
export const state = (name: string, rest?: object) => ({ sessionUpdate: 'state_update', state: name, ...rest });
export const textOf = (result: any) => result.content[0].text;
export const prompt = (sessionId: string, text: string) => ({ sessionId, prompt: [{ type: 'text', text }] });

/** The params of a permission request, with its options in the order that Gemini CLI lists them. */
export const permission = (sessionId: string, kinds = ['allow_always', 'allow_once', 'reject_once']): any => ({
  sessionId,
  title: 'Edit',
  toolCall: { toolCallId: 't' },
  options: kinds.map((kind, at) => ({ kind, name: kind, optionId: `${kind} ${at}` })),
});

/** A promise, and the function that resolves it. */
export function gate<T = void>() {
  let open!: (value: T) => void;
  return Object.assign(new Promise<T>((resolve) => (open = resolve)), { open });
}

/** The `_meta` that MCP 2026 asks of every request. */
export const MODERN = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
};

let calls = 0;

/** Calls a tool over ACP, in the current shape. */
export const callOverAcp = (agent: RawEnd, serverId: string, name: string, extra?: object) =>
  agent.request('mcp/message', {
    serverId,
    requestId: `r${++calls}`,
    method: 'tools/call',
    params: { name, arguments: {}, _meta: { ...MODERN, progressToken: 'p' } },
    ...extra,
  });
