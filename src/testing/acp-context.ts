import { ModuleEndpoint } from '../acp/module/endpoint.js';
import { type Auth, Session } from '../api/built-ins.js';
import type { AcpContext } from '../api/context.js';
import type { Logger } from '../api/log.js';
import type { SessionUpdate, Side, StopReason } from '../api/methods.js';
import { createLog, stderrLogger } from '../common/log.js';
import { defineModule } from '../decorators/module.js';
import { deadEnd, type Port, through } from '../rpc/port.js';
import { App } from '../server/app.js';
import {
  Answerer,
  type Answers,
  answerTo,
  type AskedQuestion,
  type LogEntry,
  type SentMessage,
} from '../server/in-memory/answers.js';
import { testAuth } from '../server/in-memory/connect.js';
import { type JsonObject, valueAt, viaJson } from '../util/json.js';
import { AcpChecks } from './acp-checks.js';
import { DirectAcpCall } from './direct-acp-call.js';
import { type TestItem, testItem } from './item.js';
import { methodsOf } from './methods-of.js';
import type { AgentScript } from './scripted-agent.js';
import { recording, scripted } from './scripted-peer.js';
import { openScriptedSession } from './scripted-session.js';

/** By method: the result of a request, or a function from its params to the result. */
export type Replies = Record<string, object | ((params: never) => unknown)>;

/** The answers to give, and any facts of the message that the test cares about. */
export interface TestAcpContextOptions
  extends Pick<Answers, 'confirm'>, Partial<Pick<AcpContext, 'protocol' | 'method' | 'signal' | 'session'>> {
  auth?: Partial<Auth>;
  item?: TestItem;
  client?: Replies;
  agent?: Replies;
  /** What the agent does in each turn of a session that `newSession` opens. */
  subSession?: AgentScript;
}

/** An ACP context that records what a method does with it. */
export interface TestAcpContext extends AcpContext {
  readonly logs: LogEntry[];
  readonly questions: AskedQuestion[];
  /** The requests and notifications that went through `client` and `agent`. */
  readonly sent: (SentMessage & { to: Side })[];
  /** What `update` and `say` sent. */
  readonly updates: SessionUpdate[];
  /** The text of each `say`. */
  readonly said: string[];
  /** The turns that `accept` started. */
  readonly turns: Promise<unknown>[];
  /** The reason of each `endTurn`. */
  readonly stopReasons: StopReason[];
}

/** A neighbour that replies from the test's script. Its notifications go no further. */
function replying(to: Side, replies: Replies = {}): Port {
  const script = (method: string, params: JsonObject) => () =>
    answerTo(`${to}: { '${method}': … }`, replies[method], params as never);
  return scripted(script, deadEnd());
}

/** An editor whose user answers the dialog of `ctx.confirm`. */
function confirming(answerer: Answerer): Port {
  const script =
    (_method: string, { title, toolCall, options }: JsonObject) =>
    async () => {
      const isAllowed = await answerer.confirm((title ?? valueAt(toolCall, 'title')) as string);
      const chosen = (options as JsonObject[]).find(({ kind }) => kind === (isAllowed ? 'allow_once' : 'reject_once'));
      return { outcome: { outcome: 'selected', optionId: chosen?.optionId } };
    };
  return scripted(script, deadEnd());
}

/** An editor that shows each update to `show`. */
function showing(show: (update: SessionUpdate) => void): Port {
  return through(deadEnd(), { notify: (_method, params) => show(viaJson(valueAt(params, 'update') as SessionUpdate)) });
}

/**
 * An `AcpContext` for calling a method directly, which runs a proxy's own code. Its session is in the current directory,
 * unless one is given.
 */
export function testAcpContext(options: TestAcpContextOptions = {}): TestAcpContext {
  const { protocol = 'acp', method = 'session/prompt', signal = new AbortController().signal } = options;
  const session = 'session' in options ? options.session : new Session({ id: 'test-session', cwd: process.cwd() });
  const answerer = new Answerer(options);
  const records: Pick<TestAcpContext, 'logs' | 'sent' | 'updates' | 'said' | 'turns' | 'stopReasons'> = {
    logs: [],
    sent: [],
    updates: [],
    said: [],
    turns: [],
    stopReasons: [],
  };
  const { logs, sent, updates, said, turns, stopReasons } = records;
  const log = createLog((level, message, data) => logs.push({ level, message, data }));
  const at = (level: keyof Logger) => (_fields: unknown, message: string) => log[level](message);
  const logger = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  const app = new App(defineModule({}), { logger });
  const checks = new AcpChecks(stderrLogger, protocol);
  const neighbour = (to: Side) =>
    recording({ push: (message) => sent.push({ to, ...message }) }, replying(to, options[to]));
  // Each kind of message has a record of its own, and so a context with an editor of its own.
  const contextWith = (client: Port, during = method) => {
    const neighbours = checks.before({
      client,
      agent: neighbour('agent'),
      fail: () => undefined,
      lose: () => undefined,
      gaveUp: new AbortController().signal,
    });
    const endpoint = Object.assign(new ModuleEndpoint(app, 'proxy', neighbours), { protocol });
    const call = new DirectAcpCall(endpoint, { method: during, session, signal }, { turns, stopReasons });
    return call.context(call.attempt, { name: 'testAcpContext' }, undefined);
  };
  // A proxy holds a new session's updates until its set-up is answered. Here that is taken to have happened.
  const updating = (show: (update: SessionUpdate) => void) =>
    contextWith(showing(show), session ? 'session/prompt' : method);
  const sending = contextWith(neighbour('client'));
  const saying = updating((update) => {
    updates.push(update);
    said.push(valueAt(update, 'content', 'text') as string);
  });
  return {
    protocol,
    method,
    signal,
    session,
    auth: testAuth(options.auth),
    item: options.item && testItem({ kind: 'handler', ...options.item }),
    ...records,
    questions: answerer.questions,
    log,
    client: sending.client,
    agent: sending.agent,
    ...methodsOf(sending, ['accept', 'endTurn']),
    newSession: (given) => openScriptedSession(app, options.subSession, { protocol, session, signal }, given),
    ...methodsOf(saying, ['say']),
    ...methodsOf(
      updating((update) => updates.push(update)),
      ['update'],
    ),
    ...methodsOf(contextWith(confirming(answerer)), ['confirm']),
  };
}
