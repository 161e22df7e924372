import type { Auth } from '../api/built-ins.js';
import type { Context } from '../api/context.js';
import type { SchemaSource } from '../api/schema-source.js';
import { DEFAULT_LIMITS } from '../common/limits.js';
import { createLog } from '../common/log.js';
import { Problems } from '../common/problems.js';
import { MODERN_VERSION } from '../mcp/eras/versions.js';
import { compileInput } from '../schema/index.js';
import {
  Answerer,
  type Answers,
  type AskedQuestion,
  type LogEntry,
  type SentMessage,
} from '../server/in-memory/answers.js';
import { testAuth, testHeaders } from '../server/in-memory/connect.js';
import { viaJson } from '../util/json.js';
import { type TestItem, testItem } from './item.js';

type Facts =
  | 'method'
  | 'signal'
  | 'meta'
  | 'session'
  | 'protocolVersion'
  | 'clientInfo'
  | 'clientCapabilities'
  | 'headers'
  | 'acp'
  | 'parent';

/** The answers to give, and any facts of the request that the test cares about. */
export interface TestContextOptions extends Answers, Partial<Pick<Context, Facts>> {
  auth?: Partial<Auth>;
  item?: TestItem;
}

/** A context that records what a method does with it. */
export interface TestContext extends Context {
  readonly logs: LogEntry[];
  readonly progressReports: { done: number; total?: number; message?: string }[];
  readonly questions: AskedQuestion[];
  readonly sent: SentMessage[];
}

/** Checks a form's answer as the router would. With no container, custom validators are built with `new`. */
function checkForm(form: SchemaSource, content: unknown): unknown {
  const problems = new Problems();
  const plan = compileInput(form, { where: 'elicit', problems, strict: false, maxDepth: DEFAULT_LIMITS.inputDepth });
  problems.check();
  return plan.run(content, { service: (type) => new type() });
}

/** A `Context` for calling a method directly. */
export function testContext(options: TestContextOptions = {}): TestContext {
  const answerer = new Answerer(options);
  const steps = new Map<string, Promise<unknown>>();
  const ctx: TestContext = {
    protocol: 'mcp',
    method: options.method ?? 'tools/call',
    signal: options.signal ?? new AbortController().signal,
    meta: options.meta ?? {},
    session: options.session,
    protocolVersion: options.protocolVersion ?? MODERN_VERSION,
    clientInfo: options.clientInfo,
    clientCapabilities: options.clientCapabilities ?? {},
    auth: testAuth(options.auth),
    headers: testHeaders(options.headers),
    acp: options.acp,
    item: options.item && testItem(options.item),
    parent: options.parent,
    logs: [],
    progressReports: [],
    questions: answerer.questions,
    sent: [],
    log: createLog((level, message, data) => ctx.logs.push({ level, message, data })),
    progress: (done, total, message) => Promise.resolve(void ctx.progressReports.push({ done, total, message })),
    notify: (method, params) => Promise.resolve(void ctx.sent.push({ method, params })),
    confirm: (message) => answerer.confirm(message),
    async elicit(form, message) {
      const { action, content } = await answerer.elicit(message);
      return action === 'accept' ? { action, value: (await checkForm(form, content)) as never } : { action };
    },
    elicitUrl: (url, message) => answerer.elicitUrl(url, message),
    sample: (params) => answerer.sample(params),
    roots: () => answerer.roots(),
    once(key, step) {
      const done = steps.get(key) ?? (async () => viaJson(await step()))();
      steps.set(key, done);
      return done as Promise<never>;
    },
  };
  return ctx;
}
