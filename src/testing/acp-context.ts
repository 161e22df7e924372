import { CLEAN_UPS } from '../acp/messages.js';
import { Session } from '../api/built-ins.js';
import type { AcpContext, AcpPeer } from '../api/context.js';
import type { SessionUpdate, Side } from '../api/methods.js';
import { createLog } from '../common/log.js';
import {
  Answerer,
  type Answers,
  answerTo,
  type AskedQuestion,
  type LogEntry,
  type SentMessage,
} from '../server/in-memory/answers.js';
import { unlessAborted } from '../util/awaitable.js';
import { type TestItem, testItem } from './item.js';

/** By method: the result of a request, or a function from its params to the result. */
export type Replies = Record<string, object | ((params: never) => unknown)>;

/** The answers to give, and any facts of the message that the test cares about. */
export interface TestAcpContextOptions
  extends Pick<Answers, 'confirm'>, Partial<Pick<AcpContext, 'protocol' | 'method' | 'signal' | 'session'>> {
  item?: TestItem;
  client?: Replies;
  agent?: Replies;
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
}

/** An `AcpContext` for calling a method directly. Its session is in the current directory, unless one is given. */
export function testAcpContext(options: TestAcpContextOptions = {}): TestAcpContext {
  const answerer = new Answerer(options);
  const peer = (to: Side): AcpPeer => ({
    request(method, params, { signal = CLEAN_UPS.has(method) ? undefined : ctx.signal } = {}) {
      ctx.sent.push({ to, method, params });
      const reply = answerTo(`${to}: { '${method}': … }`, options[to]?.[method], params as never);
      return unlessAborted(reply, signal) as Promise<never>;
    },
    notify: (method, params) => Promise.resolve(void ctx.sent.push({ to, method, params })),
  });
  const ctx: TestAcpContext = {
    protocol: options.protocol ?? 'acp',
    method: options.method ?? 'session/prompt',
    signal: options.signal ?? new AbortController().signal,
    session: 'session' in options ? options.session : new Session({ id: 'test-session', cwd: process.cwd() }),
    item: options.item && testItem({ kind: 'handler', ...options.item }),
    logs: [],
    questions: answerer.questions,
    sent: [],
    updates: [],
    said: [],
    turns: [],
    log: createLog((level, message, data) => ctx.logs.push({ level, message, data })),
    client: peer('client'),
    agent: peer('agent'),
    say(text) {
      ctx.said.push(text);
      return ctx.update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
    },
    update: (update) => Promise.resolve(void ctx.updates.push(update)),
    async confirm(message, { signal: own = ctx.signal } = {}) {
      const signal = AbortSignal.any([ctx.signal, own]);
      try {
        return await unlessAborted(answerer.confirm(message), signal);
      } catch (error) {
        if (signal.aborted) return false;
        throw error;
      }
    },
    accept: (work) => ({ messageId: `message-${ctx.turns.push(Promise.resolve().then(async () => work()))}` }),
  };
  return ctx;
}
