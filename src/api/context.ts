import type {
  ClientCapabilities,
  CreateMessageRequestParams,
  Implementation,
  Root,
} from '@modelcontextprotocol/client';
import type { Awaitable } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { Auth, Session } from './built-ins.js';
import type { ClientSession, SessionOptions } from './client-session.js';
import type { ItemInfo } from './item-info.js';
import type { Log } from './log.js';
import type {
  AcpProtocol,
  NotificationName,
  NotificationParams,
  Params,
  ProtocolsOf,
  RequestName,
  Result,
  SessionUpdate,
  StopReason,
} from './methods.js';
import type { Described, SchemaSource } from './schema-source.js';

/** HTTP headers, by lower-case name. */
export type HttpHeaders = Readonly<Record<string, string | string[] | undefined>>;

/** The last argument of every question. */
export interface QuestionOptions {
  /** Names the question on the wire. By default the name follows from the question itself. */
  key?: string;
}

/** The user's answer to a form. */
export type Elicited<T> = { action: 'accept'; value: T } | { action: 'decline' | 'cancel'; value?: undefined };

/** One MCP request: who is calling, and the ways to talk back. */
export interface Context {
  readonly protocol: 'mcp';
  readonly method: string;
  /** Aborts when the request is cancelled or times out. */
  readonly signal: AbortSignal;
  /** The request's `_meta`. */
  readonly meta: JsonObject;
  /** The ACP session, or the MCP session that `initialize` opened. Other requests have none. */
  readonly session: Session | undefined;
  readonly protocolVersion: string;
  readonly clientInfo: Implementation | undefined;
  readonly clientCapabilities: ClientCapabilities;
  readonly auth: Auth | undefined;
  /** Empty, unless the request came over HTTP or WebSocket. */
  readonly headers: HttpHeaders;
  /** Logs to the caller, at the levels that it asked for. */
  readonly log: Log;
  /** The ACP session's context, where an agent made the call. */
  readonly acp: AcpContext | undefined;
  /** What is being called or judged. */
  readonly item: ItemInfo | undefined;
  /** The asking context, where `Discovery` made the call. */
  readonly parent: Context | undefined;

  /** Reports progress, if the caller asked for it. Awaiting it lets a slow reader slow the work. */
  progress(done: number, total?: number, message?: string): Promise<void>;
  /** Sends a notification that belongs to this request. */
  notify(method: string, params?: object): Promise<void>;
  /** Ends the HTTP response while the call goes on, if its client will come back for the rest. Otherwise does nothing. */
  closeStream(): void;
  /** Asks the user a yes-or-no question. Only an explicit yes is `true`. */
  confirm(message: string, options?: QuestionOptions): Promise<boolean>;
  /** Asks the user to fill in a form. */
  elicit<S extends SchemaSource>(form: S, message: string, options?: QuestionOptions): Promise<Elicited<Described<S>>>;
  /** Asks the user to open a page, for what must not pass through the client. */
  elicitUrl(url: string, message: string, options?: QuestionOptions): Promise<{ action: Elicited<never>['action'] }>;
  /** Asks the client's model for a message. */
  sample(params: CreateMessageRequestParams, options?: QuestionOptions): Promise<Result<'sampling/createMessage'>>;
  /** Asks for the client's roots. */
  roots(options?: QuestionOptions): Promise<Root[]>;
  /** Runs a step once across the rounds of a call, and keeps its JSON result. */
  once<T>(key: string, step: () => Awaitable<T>): Promise<T>;
}

type AcpDefault<M> = 'acp' extends ProtocolsOf<M> ? 'acp' : 'acp2';

/** The client or the agent, as something to send messages to. `P` picks the v2 preview's types. */
export interface AcpPeer {
  request<M extends RequestName<AcpProtocol>, P extends AcpProtocol = AcpDefault<M>>(
    method: M,
    params: Params<M, P>,
    options?: { signal?: AbortSignal },
  ): Promise<Result<M, P>>;
  /** Resolves when the reader has room for more. */
  notify<M extends NotificationName<AcpProtocol>, P extends AcpProtocol = AcpDefault<M>>(
    method: M,
    params: NotificationParams<M, P>,
  ): Promise<void>;
}

/** The work of one ACP v2 turn. Returning nothing ends it with `end_turn`. */
export type TurnWork = (() => Awaitable<StopReason>) | (() => Awaitable<void>);

/** One ACP message: its session, and both neighbours. */
export interface AcpContext {
  readonly protocol: AcpProtocol;
  readonly method: string;
  /** Aborts when the request or its turn is cancelled, or the session ends. */
  readonly signal: AbortSignal;
  readonly session: Session | undefined;
  /** Who opened the connection, if it came over the network. */
  readonly auth: Auth | undefined;
  /** The handler that is running, or the tool whose call this belongs to. */
  readonly item: ItemInfo | undefined;
  /** Logs to this process's logger: ACP has no log messages. */
  readonly log: Log;
  readonly client: AcpPeer;
  readonly agent: AcpPeer;

  /** Sends text to the session, as part of the agent's message. */
  say(text: string): Promise<void>;
  /** Sends an update to the session. */
  update(update: SessionUpdate): Promise<void>;
  /** Opens the editor's permission dialog. A cancelled turn is a no. Aborting `signal` withdraws it. */
  confirm(message: string, options?: { signal?: AbortSignal }): Promise<boolean>;
  /** Stops the agent, closes its open dialogs, and ends the turn with this reason. Between turns it does nothing. */
  endTurn(stopReason?: StopReason): void;
  /** Opens a session on the wrapped agent, which the editor never sees. It is stopped and closed with this one. */
  newSession(options?: SessionOptions): Promise<ClientSession>;
  /** ACP v2 preview: accepts a prompt, and runs `work` as its turn after the reply. Return this from the handler. */
  accept(work: TurnWork): Result<'session/prompt', 'acp2'>;
}

/** Decides whether the caller may see and use something. */
export interface Guard {
  canActivate(ctx: Context | AcpContext): Awaitable<boolean>;
}

/** Wraps a tool, resource or prompt method. `input` is already checked. `next` may be given another, and retried. */
export interface Interceptor<Input = unknown> {
  intercept(input: Input, ctx: Context, next: (input?: Input) => Promise<unknown>): unknown;
}
