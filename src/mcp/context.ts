import type {
  ClientCapabilities,
  CreateMessageRequestParams,
  Implementation,
  Root,
} from '@modelcontextprotocol/server';
import type { Auth, Session } from '../api/built-ins.js';
import type { AcpContext, Context, Elicited, HttpHeaders, QuestionOptions } from '../api/context.js';
import type { Log } from '../api/log.js';
import type { Result } from '../api/methods.js';
import type { Described, SchemaSource } from '../api/schema-source.js';
import { createLog } from '../common/log.js';
import { type Awaitable, mayGoUnawaited } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { McpCall } from './call.js';
import { confirm, elicit, elicitUrl, roots, sample } from './questions/questions.js';

const NO_HEADERS: HttpHeaders = Object.freeze({});

/** A call, as one class's method sees it. */
export class McpContext implements Context {
  readonly #call: McpCall;
  readonly #owner: string;

  constructor(call: McpCall, owner: string) {
    this.#call = call;
    this.#owner = owner;
  }

  get protocol(): 'mcp' {
    return 'mcp';
  }

  get method(): string {
    return this.#call.method;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }

  get meta(): JsonObject {
    return this.#call.meta;
  }

  get session(): Session | undefined {
    return this.#call.session;
  }

  get protocolVersion(): string {
    return this.#call.client.version;
  }

  get clientInfo(): Implementation | undefined {
    return this.#call.client.info;
  }

  get clientCapabilities(): ClientCapabilities {
    return this.#call.client.capabilities;
  }

  get auth(): Auth | undefined {
    return this.#call.auth;
  }

  get headers(): HttpHeaders {
    return this.#call.origin?.headers ?? NO_HEADERS;
  }

  get acp(): AcpContext | undefined {
    return this.#call.connection.host?.context(this.#call, this.#owner);
  }

  get log(): Log {
    return createLog((level, message, details) => {
      const data =
        details === undefined ? message : { message, data: details instanceof Error ? details.message : details };
      this.#call.log(level, this.#owner, data);
    });
  }

  async progress(done: number, total?: number, message?: string): Promise<void> {
    await this.#call.progress(done, total, message);
  }

  async notify(method: string, params?: object): Promise<void> {
    await this.#call.notify(method, params);
  }

  confirm(message: string, { key }: QuestionOptions = {}): Promise<boolean> {
    const { acp } = this;
    return mayGoUnawaited(
      acp ? this.#call.askOnce(message, () => acp.confirm(message)) : confirm(this.#call, message, key),
    );
  }

  elicit<S extends SchemaSource>(
    form: S,
    message: string,
    { key }: QuestionOptions = {},
  ): Promise<Elicited<Described<S>>> {
    return mayGoUnawaited(elicit(this.#call, form, message, key, this.#owner) as Promise<Elicited<Described<S>>>);
  }

  elicitUrl(url: string, message: string, { key }: QuestionOptions = {}): ReturnType<Context['elicitUrl']> {
    return mayGoUnawaited(elicitUrl(this.#call, url, message, key));
  }

  sample(params: CreateMessageRequestParams, { key }: QuestionOptions = {}): Promise<Result<'sampling/createMessage'>> {
    return mayGoUnawaited(sample(this.#call, params, key) as Promise<Result<'sampling/createMessage'>>);
  }

  roots({ key }: QuestionOptions = {}): Promise<Root[]> {
    return mayGoUnawaited(roots(this.#call, key));
  }

  once<T>(key: string, step: () => Awaitable<T>): Promise<T> {
    return mayGoUnawaited(this.#call.round.once(`once ${key}`, step));
  }
}
