import type { JsonObject } from '../util/json.js';

type LogMethod = (message: string, data?: unknown) => void;

/** A handler's log. Its logger is the name of the handler's class. `warn` and `warning` are one level. */
export type Log = Record<'debug' | 'info' | 'notice' | 'warn' | 'warning' | 'error', LogMethod>;

/** The levels that a `Log` writes at. */
export type LogLevel = Exclude<keyof Log, 'warn'>;

/** Where ferrule's own log goes. A pino logger fits. */
export type Logger = Record<'debug' | 'info' | 'warn' | 'error', (fields: JsonObject, message: string) => void>;
