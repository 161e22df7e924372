import { createHmac, randomBytes } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import type { Logger } from '../../api/log.js';
import { messageOf } from '../../common/errors.js';
import { type JsonObject, oneLine, toJson } from '../../util/json.js';
import { openPrivately } from './private-file.js';
import { withoutSecrets } from './secrets.js';
import { ALWAYS_WHOLE, shortened } from './shorten.js';

/** The version of the format, which every line carries as `v`. */
export const TRACE_FORMAT = 2;

/** What a line of a trace tells of. */
export type EventType = 'request' | 'notification' | 'response' | 'cancel';

/** Whether a crash has left the file's last line unfinished. A pipe or a device has no size, and is not read. */
function endsInMidLine(path: string, size: number): boolean {
  if (size === 0) return false;
  const fd = openSync(path, 'r');
  try {
    const last = Buffer.alloc(1);
    return readSync(fd, last, 0, 1, size - 1) === 1 && last.toString() !== '\n';
  } finally {
    closeSync(fd);
  }
}

/**
 * One run in a trace file. Each line is written at once, so a crash loses nothing, nothing piles up in memory, and
 * the lines of processes that share the file do not mix.
 */
export class Recording {
  /** The components, in the order of the chain. They are written before the first message. */
  lanes: readonly string[] = [];
  readonly #run = randomBytes(4).toString('hex');
  /** It is never written, so a digest cannot be used to guess a secret. */
  readonly #digestKey = randomBytes(32);
  #fd: number | undefined;
  #hasStarted = false;

  /** Throws if the file cannot be opened. */
  constructor(
    private readonly path: string,
    private readonly logger: Logger,
  ) {
    this.#fd = openPrivately(path, 'a');
  }

  /** Appends an event. It never throws. */
  write(type: EventType, fields: JsonObject, payload?: unknown): void {
    const fd = this.#fd;
    if (fd === undefined) return;
    try {
      const start = this.#hasStarted
        ? ''
        : `${endsInMidLine(this.path, fstatSync(fd).size) ? '\n' : ''}${this.#event('start', { lanes: this.lanes })}\n`;
      this.#hasStarted = true;
      let line = this.#event(type, fields);
      if (type !== 'cancel')
        line = `${line.slice(0, -1)},${this.#payloadMembers(type === 'response' ? 'payload' : 'params', payload)}}`;
      writeFileSync(fd, `${start}${oneLine(line)}\n`);
    } catch (error) {
      this.close();
      this.logger.error({}, `The trace ${this.path} cannot be written, and ends here: ${messageOf(error)}`);
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  /** The last members of a line. Secrets are hidden before anything is cut, since half of one is not recognised. */
  #payloadMembers(key: string, payload: unknown): string {
    try {
      const { json, secrets } = withoutSecrets(payload);
      const hidden = secrets.length > 0 ? `"hidden":"${this.#digestOf(secrets)}",` : '';
      const short = json.length > ALWAYS_WHOLE ? shortened(JSON.parse(json)) : undefined;
      return hidden + (short === undefined ? `"${key}":${json}` : `"shortened":true,"${key}":${toJson(short)}`);
    } catch {
      return `"${key}":"[cannot be serialised]"`;
    }
  }

  /** Lets a reader see that a proxy changed a secret, as one that redacts does. */
  #digestOf(secrets: readonly unknown[]): string {
    const sorted = secrets.map((secret) => toJson(secret ?? null)).sort();
    return createHmac('sha256', this.#digestKey).update(sorted.join()).digest('hex').slice(0, 16);
  }

  #event(type: EventType | 'start', fields: JsonObject): string {
    const ts = Math.round((performance.timeOrigin + performance.now()) * 1000) / 1e6;
    return JSON.stringify({ v: TRACE_FORMAT, type, ts, run: this.#run, ...fields });
  }
}
