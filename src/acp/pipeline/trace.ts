import { createWriteStream, openSync, type WriteStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import type { Logger } from '../../api/log.js';
import { DEFAULT_LIMITS } from '../../common/limits.js';
import type { Port } from '../../rpc/port.js';
import { Backlog } from '../../transport/backlog.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { sessionIdOf } from '../messages.js';

/** The version of the format, which every line carries as `v`. */
export const TRACE_FORMAT = 1;

const HIDDEN = '[hidden]';
const SECRET_KEY =
  /^(authorization|password|secret|(api|access|refresh|id|auth|bearer)[-_]?(key|token)|token|client[-_]?secret)$/i;

/** Headers and environments are where credentials travel, so only their names are kept. */
function withoutSecrets(key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (SECRET_KEY.test(key)) return HIDDEN;
  if (key !== 'headers' && key !== 'env') return value;
  if (Array.isArray(value)) return value.map((pair) => (isObject(pair) ? { ...pair, value: HIDDEN } : HIDDEN));
  return isObject(value) ? Object.fromEntries(Object.keys(value).map((name) => [name, HIDDEN])) : value;
}

/** Appends every message of a chain to a JSON Lines file, in the Rust conductor's format. */
export class Trace {
  readonly #file: WriteStream;
  /** A slow file applies back-pressure, so that unwritten lines do not pile up in memory. */
  readonly #backlog = new Backlog(() => (this.#file.writable ? this.#file.writableLength : 0), DEFAULT_LIMITS);
  readonly #run = Date.now().toString(36);
  #requests = 0;

  /** Throws if the file cannot be opened. */
  constructor(path: string, logger: Logger) {
    this.#file = createWriteStream(path, { fd: openSync(path, 'a', 0o600) });
    this.#file.on('error', (error) => logger.error({}, `The trace ${path} cannot be written: ${error.message}`));
  }

  /** A port that records what passes from one component to another. */
  watch(port: Port, from: string, to: string): Port {
    const sent = (type: string, method: string, params: unknown, id?: string) =>
      this.#write(type, { protocol: 'acp', from, to, id, method, session: sessionIdOf(params) }, 'params', params);
    return {
      request: (method, params, exchange) => {
        const id = `${this.#run}-${++this.#requests}`;
        sent('request', method, params, id);
        const traced = exchange.derive((error, result) => {
          this.#write(
            'response',
            { from: to, to: from, id, is_error: error !== undefined },
            'payload',
            error ?? result,
          );
          exchange.settle(error, result);
        });
        port.request(method, params, traced);
      },
      notify: (method, params) => {
        sent('notification', method, params);
        port.notify(method, params);
      },
      pressure: () => port.pressure() ?? this.#backlog.pressure(),
    };
  }

  async close(): Promise<void> {
    await finished(this.#file.end()).catch(() => undefined);
  }

  #write(type: string, fields: JsonObject, key: string, value: unknown): void {
    if (!this.#file.writable) return;
    const event = {
      v: TRACE_FORMAT,
      type,
      ts: Math.round((performance.timeOrigin + performance.now()) * 1000) / 1e6,
      ...fields,
    };
    let line;
    try {
      line = JSON.stringify({ ...event, [key]: value ?? null }, withoutSecrets);
    } catch {
      line = JSON.stringify({ ...event, [key]: '[cannot be serialised]' });
    }
    this.#file.write(`${line}\n`, this.#backlog.update);
  }
}
