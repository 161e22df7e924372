// Node's `fetch` sends through a dispatcher, which every copy of undici keeps under a symbol that names its interface.
// A program that sets its own, as for a proxy, sets it there too.

interface Dispatcher {
  readonly isMockActive?: boolean;
  dispatch(options: object, handler: object): boolean | undefined;
}

const [FIRST, SECOND] = [Symbol.for('undici.globalDispatcher.1'), Symbol.for('undici.globalDispatcher.2')];
const dispatchers = globalThis as { [FIRST]?: Dispatcher; [SECOND]?: Dispatcher };

/** Sends without undici's limits, which end a response that is silent for five minutes. */
const patient: Dispatcher = {
  get isMockActive() {
    return dispatchers[FIRST]?.isMockActive;
  },
  dispatch(options, handler) {
    const dispatcher = ('onRequestStart' in handler ? dispatchers[SECOND] : undefined) ?? dispatchers[FIRST];
    return dispatcher?.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
  },
};

/** A `fetch` that waits as long as the server takes. */
export function patientFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  // This loads undici. Other runtimes have no dispatcher even then, and nor has Jest's sandbox. `timeout` is Bun's.
  const headers = new Headers(init?.headers);
  const limits = { ...(FIRST in dispatchers && { dispatcher: patient }), timeout: false };
  return fetch(url, { ...init, headers, ...limits } as unknown as RequestInit);
}
