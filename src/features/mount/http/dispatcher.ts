// Node's `fetch` sends through a dispatcher, which every copy of undici keeps under a symbol that names its interface.
// A program that sets its own, as for a proxy, sets it there too.

/** Takes one response, in the first version of the interface. */
export interface ResponseHandler {
  onConnect(abort: () => void): void;
  onHeaders(status: number, rawHeaders: Buffer[]): boolean;
  onData(chunk: Buffer): boolean;
  onComplete(): void;
  onError(error: Error): void;
}

interface Dispatcher {
  readonly isMockActive?: boolean;
  dispatch(options: object, handler: object): boolean;
}

const [FIRST, SECOND] = [Symbol.for('undici.globalDispatcher.1'), Symbol.for('undici.globalDispatcher.2')];
const dispatchers = globalThis as { [FIRST]?: Dispatcher; [SECOND]?: Dispatcher };

/** Sends without undici's limits, which end a response that is silent for five minutes. */
export function dispatch(options: object, handler: ResponseHandler): boolean {
  const dispatcher = ('onRequestStart' in handler ? dispatchers[SECOND] : undefined) ?? dispatchers[FIRST];
  if (!dispatcher) throw new Error('fetch has no dispatcher');
  return dispatcher.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
}

/** A `fetch` that waits as long as the server takes. */
export class PatientFetch {
  /** Whether it has been seen to end in `dispatch`. It does not in other runtimes, nor where a test has replaced it. */
  usesDispatcher = false;

  readonly #dispatcher: Dispatcher = {
    get isMockActive() {
      return dispatchers[FIRST]?.isMockActive;
    },
    dispatch: (options, handler) => {
      this.usesDispatcher = FIRST in dispatchers;
      return dispatch(options, handler as ResponseHandler);
    },
  };

  /** `timeout` lifts Bun's limit. */
  readonly fetch = (url: string | URL, init?: RequestInit): Promise<Response> =>
    fetch(url, { ...init, dispatcher: this.#dispatcher, timeout: false } as unknown as RequestInit);
}
