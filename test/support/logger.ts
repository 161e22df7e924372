type Entry = { level: string; fields: any; message: string };

/** A class, so that it fails if it is called without its `this`, as pino does. */
class MemoryLogger {
  /** All that was logged. */
  readonly entries: Entry[] = [];
  /** The messages above the level `debug`. */
  readonly lines: string[] = [];

  debug(fields: object, message: string) {
    this.#keep({ level: 'debug', fields, message });
  }

  info(fields: object, message: string) {
    this.#keep({ level: 'info', fields, message });
  }

  warn(fields: object, message: string) {
    this.#keep({ level: 'warn', fields, message });
  }

  error(fields: object, message: string) {
    this.#keep({ level: 'error', fields, message });
  }

  #keep(entry: Entry) {
    this.entries.push(entry);
    if (entry.level !== 'debug') this.lines.push(entry.message);
  }
}

/** A logger that keeps what it is told. */
export const memoryLogger = () => new MemoryLogger();
