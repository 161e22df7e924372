import type { JsonObject } from '../util/json.js';

type LogMethod = (message: string, data?: unknown) => void;

/** A handler's log. Its logger is the name of the handler's class. `warn` and `warning` are one level. */
export type Log = Record<'debug' | 'info' | 'notice' | 'warn' | 'warning' | 'error', LogMethod>;

/** The levels that a `Log` writes at. */
export type LogLevel = Exclude<keyof Log, 'warn'>;

/** Where the app's log goes. A pino logger fits. */
export type Logger = Record<'debug' | 'info' | 'warn' | 'error', (fields: JsonObject, message: string) => void>;

/** Injects the app's logger. It only names the service: any object of the type will do, and none is its instance. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- compilers record only a class as a parameter's type
export const Logger = class Logger {} as unknown as abstract new () => Logger;
