import { randomUUID } from 'node:crypto';
import { BridgedConnection, type Declared, type Routes } from '../acp/bridge/bridged-connection.js';
import { STOP_REASONS } from '../acp/messages.js';
import type { Component } from '../acp/pipeline/component.js';
import type { AcpPeer } from '../api/context.js';
import type { Params, SessionUpdate } from '../api/methods.js';
import { messageOf } from '../common/errors.js';
import { MODERN_VERSION } from '../mcp/eras/versions.js';
import { deadEnd, type Port, send, through } from '../rpc/port.js';
import type { Answers } from '../server/in-memory/answers.js';
import { type ClientChecks, type McpCaller, mcpClient } from '../server/in-memory/mcp-client.js';
import { type Awaitable, recovering } from '../util/awaitable.js';
import { type JsonObject, valueAt } from '../util/json.js';
import { scripted } from './scripted-peer.js';

/** The agent in one turn. `callTool` and its kin reach the proxy's MCP server, as a real agent would. */
export interface ScriptedAgent extends McpCaller {
  readonly sessionId: string;
  readonly prompt: Params<'session/prompt'>['prompt'];
  /** The text of the prompt's blocks, joined. */
  readonly text: string;
  /** Aborts when the turn is cancelled. */
  readonly signal: AbortSignal;
  /** Sends to the editor, through the proxy. */
  readonly client: AcpPeer;
  say(text: string): void;
  update(update: SessionUpdate): void;
}

/** What the agent does in a turn. Unless it returns a stop reason, the turn ends with `end_turn`. */
export type AgentScript = (agent: ScriptedAgent) => unknown;

const INITIALIZE_RESULTS: Record<number, JsonObject> = {
  1: {
    protocolVersion: 1,
    agentCapabilities: {
      loadSession: true,
      mcpCapabilities: { acp: true },
      sessionCapabilities: { resume: {}, fork: {}, close: {}, additionalDirectories: {} },
    },
  },
  2: {
    protocolVersion: 2,
    info: { name: 'scripted-agent', version: '1.0.0' },
    capabilities: { session: { mcp: { acp: {} }, fork: {}, additionalDirectories: {} } },
  },
};

class Script {
  readonly routes: Routes = new Map();
  readonly turns = new Map<unknown, AbortController>();
  readonly #servers = new Map<string, Declared | undefined>();
  readonly #contacted = new Set<Declared>();
  #isV2 = false;

  constructor(
    private readonly script: AgentScript,
    private readonly answers: Answers,
    private readonly checks: ClientChecks,
    private readonly client: Port,
  ) {}

  answer(method: string, params: JsonObject): (() => Awaitable<unknown>) | undefined {
    if (method === 'initialize') this.#isV2 = params.protocolVersion === 2;
    return {
      initialize: () => INITIALIZE_RESULTS[this.#isV2 ? 2 : 1],
      'session/new': () => ({ sessionId: this.#open(`session-${this.#servers.size + 1}`, params) }),
      'session/fork': () => ({ sessionId: this.#open(`session-${this.#servers.size + 1}`, params) }),
      'session/load': () => this.#open(params.sessionId as string, params) && {},
      'session/resume': () => this.#open(params.sessionId as string, params) && {},
      'session/close': () => ({}),
      'session/prompt': () => (this.#isV2 ? this.#accept(params) : this.#turn(params)),
    }[method];
  }

  #open(sessionId: string, { mcpServers = [] }: JsonObject): string {
    this.#servers.set(
      sessionId,
      (mcpServers as Declared[]).findLast((server) => valueAt(server, 'type') === 'acp'),
    );
    return sessionId;
  }

  #accept(params: JsonObject): JsonObject {
    const report = (state: JsonObject) =>
      this.client.notify('session/update', {
        sessionId: params.sessionId,
        update: { sessionUpdate: 'state_update', ...state },
      });
    report({ state: 'running' });
    void this.#turn(params)
      .catch((error: unknown) => ({ stopReason: 'error', error: { code: -32603, message: messageOf(error) } }))
      .then((outcome) => report({ state: 'idle', ...outcome }));
    return { messageId: randomUUID() };
  }

  async #turn(params: JsonObject): Promise<JsonObject> {
    const { client } = this;
    const { sessionId, prompt } = params as Params<'session/prompt'>;
    const controller = new AbortController();
    this.turns.set(sessionId, controller);

    const declared = this.#servers.get(sessionId);
    const server = declared ? new BridgedConnection(declared, client, this.routes, deadEnd()) : deadEnd();
    const replying = through(server, {
      request: (method, sent, exchange) => server.request(method, sent, Object.assign(exchange, { back: inbox })),
    });
    const { caller, inbox } = mcpClient(replying, MODERN_VERSION, this.answers, { checks: this.checks });
    // A real agent connects whether or not it calls a tool, and the proxy warns of one that does not.
    if (declared && !this.#contacted.has(declared)) {
      this.#contacted.add(declared);
      caller.request('server/discover').catch(() => undefined);
    }
    const update = (fields: SessionUpdate) => client.notify('session/update', { sessionId, update: fields });
    const messageId = this.#isV2 ? { messageId: randomUUID() } : {};
    const agent: ScriptedAgent = {
      ...caller,
      sessionId,
      prompt,
      text: prompt.map((block) => (block.type === 'text' ? block.text : '')).join(''),
      signal: controller.signal,
      client: {
        request: (method, sent, options) => send(client, method, sent, options?.signal) as Promise<never>,
        notify: (method, sent) => Promise.resolve(client.notify(method, sent)),
      },
      say: (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text }, ...messageId }),
      update,
    };
    // A script that throws after a cancellation has stopped as asked, and has not failed.
    const outcome = await recovering(
      () => this.script(agent),
      (error) => {
        if (!controller.signal.aborted) throw error;
      },
    );
    return {
      stopReason: controller.signal.aborted ? 'cancelled' : STOP_REASONS.includes(outcome) ? outcome : 'end_turn',
    };
  }
}

/** An agent that keeps sessions by itself, and runs `script` for each prompt. */
export function scriptedAgent(script: AgentScript, answers: Answers, checks: ClientChecks): Component {
  return {
    name: 'scripted agent',
    start({ client }) {
      const agent = new Script(script, answers, checks, client);
      const notify: Port['notify'] = (method, params) => {
        const fields = params as JsonObject;
        if (method === 'session/cancel') agent.turns.get(fields.sessionId)?.abort();
        if (method === 'mcp/message')
          agent.routes.get(fields.requestId as string)?.notify(fields.method as string, fields.params);
      };
      const fromClient = scripted((method, params) => agent.answer(method, params), through(deadEnd(), { notify }));
      return { fromClient, fromAgent: deadEnd(), close: () => Promise.resolve() };
    },
  };
}
