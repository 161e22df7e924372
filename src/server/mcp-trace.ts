import { proxyInitializeSpelling } from '../acp/pipeline/envelope.js';
import type { Settings } from '../common/settings.js';
import { cancelledId } from '../rpc/dialect.js';
import type { Tap } from '../rpc/tap.js';
import type { Frontend } from '../transport/serve.js';
import { Recording } from '../transport/trace/recording.js';
import { isObject, type JsonObject, valueAt } from '../util/json.js';

const CLIENT = 'client';

/** Records what an MCP server and its clients send each other, on every transport. */
export class McpTrace {
  readonly #server: string;
  #recording: Recording | undefined;
  #connections = 0;
  #sessions = 0;

  constructor(
    private readonly path: string,
    private readonly settings: Settings,
  ) {
    const { name } = settings.info;
    this.#server = name === CLIENT ? 'server' : name;
  }

  /** Keeps the file open for as long as the services run, which `start` starts. */
  async during(start: () => Promise<() => Promise<void>>): Promise<() => Promise<void>> {
    const recording = (this.#recording = new Recording(this.path, this.settings.logger));
    recording.lanes = [CLIENT, this.#server];
    try {
      const stop = await start();
      return () => stop().finally(() => recording.close());
    } catch (error) {
      recording.close();
      throw error;
    }
  }

  /** The tap of one more connection. */
  readonly tap = (): Tap => {
    const connection = ++this.#connections;
    const [inwards, outwards] = [
      { from: CLIENT, to: this.#server },
      { from: this.#server, to: CLIENT },
    ];
    // Sessions are numbered, since whoever knows the id of one can use it.
    let session: string | undefined;
    const idOf = (id: unknown) => `${connection}:${JSON.stringify(id ?? null)}`;

    const record = (way: JsonObject, message: unknown) => {
      const { id, method, params, result, error } = isObject(message) ? message : ({} as JsonObject);
      if (method === undefined && (result !== undefined || error !== undefined))
        return this.#recording?.write(
          'response',
          { ...way, id: idOf(id), session, is_error: error != null },
          error ?? result,
        );
      const call = { protocol: 'mcp', ...way, method, session };
      if (typeof method !== 'string')
        return this.#recording?.write('request', { ...call, method: '(invalid)', id: idOf(id) }, message);
      if (id === undefined) this.#recording?.write('notification', call, params);
      else this.#recording?.write('request', { ...call, id: idOf(id) }, params);
      if (way === outwards && method === 'notifications/cancelled')
        this.#recording?.write('cancel', { ...way, id: idOf(cancelledId(params)) });
    };

    return {
      received: (message) => {
        if (valueAt(message, 'method') === 'initialize') session = `session ${++this.#sessions}`;
        record(inwards, message);
      },
      sent: (json) => record(outwards, JSON.parse(json)),
      cancelled: (id) => this.#recording?.write('cancel', { ...inwards, id: idOf(id) }),
    };
  };

  /** Taps stdio, unless a conductor speaks there: the chain then records its own trace. */
  onStdio(frontend: Frontend): Frontend {
    return (peer, fail) => {
      const tap = this.tap();
      peer.tap = {
        ...tap,
        received(message) {
          if (proxyInitializeSpelling(String(valueAt(message, 'method')))) peer.tap = undefined;
          else tap.received(message);
        },
      };
      return frontend(peer, fail);
    };
  }
}
