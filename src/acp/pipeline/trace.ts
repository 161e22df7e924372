import type { Port } from '../../rpc/port.js';
import { Recording } from '../../transport/trace/recording.js';
import { sessionIdOf } from '../messages.js';

/** Records every message between the components of a chain. */
export class ChainTrace extends Recording {
  /** Set once the chain begins to close, which cancels the requests that nobody has answered. */
  isClosing = false;
  #requests = 0;

  /** A port that records what passes from one component to another. */
  watch(port: Port, from: string, to: string): Port {
    const sent = (type: 'request' | 'notification', method: string, params: unknown, id?: number) =>
      this.write(type, { protocol: 'acp', from, to, id, method, session: sessionIdOf(params) }, params);
    return {
      request: (method, params, exchange) => {
        const id = ++this.#requests;
        sent('request', method, params, id);
        const traced = exchange.derive((error, result) => {
          const closing = this.isClosing || undefined;
          this.write('response', { from: to, to: from, id, is_error: error !== undefined, closing }, error ?? result);
          exchange.settle(error, result);
        });
        port.request(method, params, traced);
      },
      notify: (method, params) => {
        sent('notification', method, params);
        port.notify(method, params);
      },
      pressure: () => port.pressure(),
    };
  }
}
