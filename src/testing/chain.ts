import { bridge } from '../acp/bridge/bridge.js';
import type { AcpClient } from '../acp/client/client.js';
import type { Permissions } from '../acp/client/inbox.js';
import { openClient } from '../acp/client/open.js';
import type { Component } from '../acp/pipeline/component.js';
import { optionIdOf } from '../acp/turns/menu.js';
import type { ClientSession, PromptInput, SessionOptions, Turn } from '../api/client-session.js';
import type { Class } from '../api/schema-source.js';
import type { Identifier } from '../decorators/module.js';
import { MODERN_VERSION } from '../mcp/eras/versions.js';
import type { Port } from '../rpc/port.js';
import { App } from '../server/app.js';
import { componentOf, moduleComponent, type Program } from '../server/components.js';
import { type Answers, ANSWERS, answerTo, type SentMessage } from '../server/in-memory/answers.js';
import { APP_OPTIONS, type AppOptions } from '../server/options.js';
import { disposable } from '../util/disposable.js';
import { checked } from './acp-checks.js';
import type { Replies } from './acp-context.js';
import { McpChecks } from './mcp-checks.js';
import { type AgentScript, scriptedAgent } from './scripted-agent.js';
import { recording, scripted } from './scripted-peer.js';
import { serviceOf } from './services.js';

/** The app's options, and how the two ends behave. The other `Answers` are the agent's, to the tools that it calls. */
export interface TestChainOptions extends AppOptions, Omit<Answers, 'confirm'> {
  /** What the agent does in each turn; or a real agent, in this process or as a command. By default it echoes. */
  agent?: AgentScript | Program;
  /** The editor's replies, such as to `fs/read_text_file`. */
  editor?: Replies;
  /** How the editor answers the permission requests that reach it, `ctx.confirm` included. By default `'reject'`. */
  permissions?: Permissions;
  protocolVersion?: 1 | 2;
}

/** A proxy between a scripted editor and an agent. */
export interface TestChain extends AsyncDisposable {
  /** The editor's connection. */
  readonly client: AcpClient;
  /** The requests and notifications that reached the editor. */
  readonly editorSaw: SentMessage[];
  /** The requests and notifications that reached the agent. */
  readonly agentSaw: SentMessage[];
  newSession(options?: SessionOptions): Promise<ClientSession>;
  /** Starts a turn in the newest session, which is opened in the current directory if there is none. Resolves when it has ended. */
  prompt(input: PromptInput): Promise<Awaited<Turn['result']> & { text: string }>;
  /** Chooses a value for an option in that session, as the user would. Gives every option's value after that, by id. */
  setOption(id: string, value: string): Promise<Record<string, unknown>>;
  /** An app-scoped service of the proxy. */
  get<T>(id: Identifier<T>): T;
  close(): Promise<void>;
}

const OPTIONS = [...APP_OPTIONS, ...ANSWERS, 'agent', 'editor', 'permissions', 'protocolVersion'];

const echo: AgentScript = (turn) => turn.say(turn.text);

/** Starts a module as a proxy with the real router, in memory. */
export async function createTestChain(module: Class, options: TestChainOptions = {}): Promise<TestChain> {
  const { agent = echo, editor = {}, permissions = 'reject', protocolVersion = 1, trace } = options;
  const app = new App(module, options, OPTIONS);
  const { settings } = app;
  const [editorSaw, agentSaw]: [SentMessage[], SentMessage[]] = [[], []];
  const has = (method: string) => Object.hasOwn(editor, method);
  const intercept = (inbox: Port) =>
    recording(
      editorSaw,
      scripted(
        (method, params) => (has(method) ? () => answerTo(method, editor[method], params as never) : undefined),
        inbox,
      ),
    );
  const recorder: Component = {
    name: 'recorder',
    start: (neighbours) => ({
      fromClient: recording(agentSaw, neighbours.agent),
      fromAgent: neighbours.client,
      close: () => Promise.resolve(),
    }),
  };
  const last =
    typeof agent === 'function'
      ? scriptedAgent(agent, options, new McpChecks(MODERN_VERSION, app.mcp))
      : componentOf(agent, 'agent', settings);

  const info = { name: 'ferrule-test', version: '1.0.0' };
  const clientCapabilities = {
    fs: { readTextFile: has('fs/read_text_file'), writeTextFile: has('fs/write_text_file') },
    terminal: has('terminal/create'),
  };
  const params = {
    protocolVersion,
    clientInfo: info,
    clientCapabilities,
    ...(protocolVersion === 2 && { info, capabilities: {} }),
  };
  const components = [checked(moduleComponent(app, 'proxy'), settings.logger), bridge(settings, last), recorder, last];
  const connection = await openClient(components, params, { ...settings, trace, permissions, intercept });
  let newest: Promise<ClientSession> | undefined;
  const current = () => (newest ??= connection.newSession());
  return disposable<Omit<TestChain, keyof AsyncDisposable>>({
    client: connection,
    editorSaw,
    agentSaw,
    newSession: (given) => (newest = connection.newSession(given)),
    async prompt(input) {
      const turn = (await current()).prompt(input);
      return { ...(await turn.result), text: await turn.text() };
    },
    async setOption(configId, value) {
      const params = { sessionId: (await current()).id, configId, value, ...(protocolVersion === 2 && { type: 'id' }) };
      const { configOptions } = await connection.request('session/set_config_option', params);
      return Object.fromEntries(configOptions.map((option) => [String(optionIdOf(option)), option.currentValue]));
    },
    get: (id) => serviceOf(app, id),
    close: () => connection.close(),
  });
}
