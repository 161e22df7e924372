import type { ContentBlock } from '@agentclientprotocol/sdk/unstable' with { 'resolution-mode': 'import' };
import { ErrorCode, RpcError } from '../../api/errors.js';
import type { Result, ReceivedUpdate } from '../../api/methods.js';
import type { Port } from '../../rpc/port.js';
import { disposable } from '../../util/disposable.js';
import type { JsonObject } from '../../util/json.js';
import { isBusyState } from '../messages.js';
import { type Message, Projection } from './projection.js';
import { PromptTurn, type Turn } from './turn.js';

/** Text, or content blocks. */
export type PromptInput = string | readonly (ContentBlock | string)[];

/** A session with an agent. Several parts of a program may have the same session open. */
export interface ClientSession extends AsyncDisposable {
  readonly id: string;
  /** The agent's whole reply to the set-up, with its modes and options. */
  readonly response: Omit<Result<'session/new'>, 'sessionId'>;
  /** The updates that belong to no turn: a replay, and what came before, between or after turns. */
  readonly updates: readonly ReceivedUpdate[];
  /** The conversation so far, as the agent has told it. */
  readonly messages: readonly Message[];
  /** Starts a turn, after any that is under way. `extra` joins the request's params. */
  prompt(input: PromptInput, extra?: JsonObject): Turn;
  /** Calls `listener` with every update from now on. Gives the function that stops it. */
  onUpdate(listener: (update: ReceivedUpdate) => void): () => void;
  /** Closes this handle. The agent is told once every handle on the session is closed. */
  close(): Promise<void>;
}

/** The state of a session, which all handles on it share. */
export class LeasedSession {
  readonly updates: ReceivedUpdate[] = [];
  readonly projection = new Projection();
  readonly listeners = new Set<(update: ReceivedUpdate) => void>();
  response: JsonObject = {};
  /** The queue of turns. Only the first runs, since an update does not say which turn it belongs to. */
  readonly #turns: PromptTurn[] = [];
  /** In v2 the agent may be busy with work of its own. A prompt waits, or that work's end would look like its own. */
  #isBusy = false;

  constructor(
    readonly id: string,
    readonly agent: Port,
    readonly isV2: boolean,
  ) {}

  take(update: ReceivedUpdate): void {
    this.projection.apply(update);
    const isState = this.isV2 && update.sessionUpdate === 'state_update';
    if (isState) this.#isBusy = isBusyState((update as JsonObject).state);
    const [turn] = this.#turns;
    if (turn?.owns(update)) turn.take(update);
    else this.updates.push(update);
    if (isState) this.#sendNext();
    for (const listener of this.listeners) listener(update);
  }

  /** Ends the turns that will never be answered. */
  end(reason: RpcError | undefined): void {
    for (const turn of this.#turns.toReversed()) turn.end(reason, { stopReason: 'cancelled' });
    this.#isBusy = false;
  }

  /** A new handle on the session. Closing it calls `release`. */
  handle(release: () => Promise<void>): ClientSession {
    let closed: Promise<void> | undefined;
    const own = new Set<(update: ReceivedUpdate) => void>();
    return disposable<Omit<ClientSession, keyof AsyncDisposable>>({
      id: this.id,
      response: this.response,
      updates: this.updates,
      messages: this.projection.messages,
      prompt: (input, extra) => {
        if (closed) throw new RpcError(ErrorCode.notFound, `The session ${this.id} is closed`);
        return this.#prompt(input, extra);
      },
      onUpdate: (listener) => {
        own.add(listener);
        this.listeners.add(listener);
        return () => void this.listeners.delete(listener);
      },
      close: () =>
        (closed ??= release().finally(() => {
          for (const listener of own) this.listeners.delete(listener);
        })),
    });
  }

  #prompt(input: PromptInput, extra: JsonObject | undefined): Turn {
    const prompt = [input].flat().map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part));
    const turn = new PromptTurn(this, { ...extra, sessionId: this.id, prompt }, (ended) => {
      this.#turns.splice(this.#turns.indexOf(ended), 1);
      this.#sendNext();
    });
    this.#turns.push(turn);
    this.#sendNext();
    return turn;
  }

  #sendNext(): void {
    if (!this.#isBusy) this.#turns[0]?.send();
  }
}
