import type { ClientSession, PromptInput, Turn } from '../../api/client-session.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import type { ReceivedUpdate } from '../../api/methods.js';
import type { Port } from '../../rpc/port.js';
import { disposable } from '../../util/disposable.js';
import type { JsonObject } from '../../util/json.js';
import { blocksOf, isBusyState } from '../messages.js';
import { Projection } from './projection.js';
import { PromptTurn } from './turn.js';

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
    const turn = new PromptTurn(this, { ...extra, sessionId: this.id, prompt: blocksOf(input) }, (ended) => {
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
