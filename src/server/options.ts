import type { Backend } from '../api/backend.js';
import type { Limits } from '../api/limits.js';
import type { Logger } from '../api/log.js';
import { type AuthOptions, checkAuthOptions } from '../auth/options.js';
import { DEFAULT_LIMITS, MAX_TIMER_MS } from '../common/limits.js';
import { stderrLogger } from '../common/log.js';
import { checkOptionNames } from '../common/option-names.js';
import type { Problems } from '../common/problems.js';
import type { Identifier, Provider } from '../decorators/module.js';
import type { RateLimit } from '../http/rate-limit.js';
import type { ToolFilter } from '../mcp/catalog/tool-filter.js';
import type { PeerSettings } from '../rpc/peer.js';
import { valueAt } from '../util/json.js';

/** The options of everything that holds a connection. */
export interface ConnectionOptions {
  limits?: Partial<Limits>;
  /** Takes ferrule's own log. By default that goes to stderr. */
  logger?: Logger;
  /** A JSON Lines file that every message is appended to. */
  trace?: string;
}

/** The options of everything that runs a module. */
export interface AppOptions extends ConnectionOptions {
  /** Replace the module's providers, or add to them. */
  providers?: readonly Provider[];
  /** Lets a host's container supply what no module lists. It is asked once for each token, at the start. */
  resolve?: (token: Identifier) => unknown;
  tools?: ToolFilter;
  /** Turns the repairs of input off, and refuses unknown keys. */
  strictInput?: boolean;
  /** Hides the message of every error but a `ToolError` or an `RpcError`. */
  maskErrors?: boolean;
  /**
   * Seals the state of questions and tasks, in 32 characters or more. Replicas must share it. By default it is random.
   * Of a list, the first seals and any opens.
   */
  secret?: string | readonly string[];
}

/** The options of `createServer`. */
export interface ServerOptions extends AppOptions {
  /** Makes every request over HTTP and WebSocket need a bearer token, or a caller whom the host has signed in. */
  auth?: AuthOptions;
  /** Holds sessions and tasks. By default this process's memory; replicas share a `redisBackend`, and need `secret`. */
  backend?: Backend;
  /** Off by default. */
  rateLimit?: RateLimit;
  /** Where a GET gives 200 while the server takes requests, and otherwise 503. By default `/health`. */
  healthPath?: string | false;
  /** The names in `Host` that are served, with or without a port. By default a loopback server takes only loopback names. */
  allowedHosts?: readonly string[];
  /** The origins whose pages may call, such as `https://app.example`, or `'*'`. They get CORS headers. */
  allowedOrigins?: readonly string[];
}

/** Where to serve ACP over HTTP and WebSocket, and to whom. */
export interface AcpListenOptions extends Pick<ServerOptions, 'allowedHosts' | 'allowedOrigins'> {
  /** 0 takes any free port. */
  port: number;
  /** By default `127.0.0.1`. */
  host?: string;
  /** Always needed, since an agent runs commands. */
  auth: AuthOptions;
}

/** The names of `ConnectionOptions`. */
export const CONNECTION_OPTIONS = ['limits', 'logger', 'trace'];
/** The names of `AppOptions`. */
export const APP_OPTIONS = [
  ...CONNECTION_OPTIONS,
  'providers',
  'resolve',
  'tools',
  'strictInput',
  'maskErrors',
  'secret',
];
/** The names of `ServerOptions`. */
export const SERVER_OPTIONS = [
  ...APP_OPTIONS,
  ...['auth', 'backend', 'rateLimit', 'healthPath', 'allowedHosts', 'allowedOrigins'],
];

const MIN_SECRET_LENGTH = 32;

/** The limits and the logger, with their defaults. */
export function peerSettings(
  { limits: given = {}, logger = stderrLogger }: ConnectionOptions,
  problems: Problems,
): PeerSettings {
  const limits = { ...DEFAULT_LIMITS };
  const names = ['messageBytes', 'heldBytes', 'connections', ...Object.keys(DEFAULT_LIMITS)];
  for (const [name, value] of Object.entries(given) as [keyof Limits, unknown][]) {
    const where = `options.limits.${name}`;
    const least = name === 'shutdownMs' ? 0 : 1;
    if (!names.includes(name)) problems.add('BAD_OPTION', where, `is not a limit. Use one of: ${names.join(', ')}.`);
    else if (typeof value === 'number' && value >= least)
      limits[name] = name.endsWith('Ms') ? Math.min(value, MAX_TIMER_MS) : value;
    else if (value !== undefined) problems.add('BAD_OPTION', where, `must be a number, ${least} or more.`);
  }
  if (!Object.keys(stderrLogger).every((level) => typeof valueAt(logger, level) === 'function'))
    problems.add('BAD_OPTION', 'options.logger', 'must have the methods debug, info, warn and error, as pino has.');
  return { limits, logger };
}

/** Reports the mistakes in who may call over the network. */
export function checkAccessOptions(options: ServerOptions, problems: Problems): void {
  checkAuthOptions(options.auth, problems);
  for (const name of ['allowedHosts', 'allowedOrigins'] as const) {
    const list: unknown = options[name] ?? [];
    if (!Array.isArray(list) || !list.every((item) => typeof item === 'string'))
      problems.add('BAD_OPTION', `options.${name}`, 'must be a list of strings.');
  }
  if (valueAt(options.auth, 'caller') && Array.isArray(options.allowedOrigins) && options.allowedOrigins.includes('*'))
    problems.add(
      'BAD_OPTION',
      'options.allowedOrigins',
      "has '*', with which any page could use a visitor's cookies. List the origins.",
    );
}

/** Reports the options that would be unsafe, or would silently do nothing. */
export function checkOptions(options: ServerOptions, problems: Problems): void {
  const { secret, tools = {}, healthPath, rateLimit } = options;
  checkAccessOptions(options, problems);
  if (!['function', 'undefined'].includes(typeof options.resolve))
    problems.add('BAD_OPTION', 'options.resolve', 'must be a function from a token to its service.');
  if (rateLimit && !(rateLimit.requests >= 1 && rateLimit.perMs >= 1))
    problems.add('BAD_OPTION', 'options.rateLimit', 'must be { requests, perMs }, each 1 or more.');
  else if (rateLimit) checkOptionNames(rateLimit, ['requests', 'perMs', 'key'], 'options.rateLimit', problems);
  if (healthPath && !/^\/[^?#]*$/.test(healthPath))
    problems.add('BAD_OPTION', 'options.healthPath', 'must be a path that starts with a slash, or false.');
  if (options.backend !== undefined && typeof valueAt(options.backend, 'open') !== 'function')
    problems.add('BAD_OPTION', 'options.backend', "is not a backend. Give redisBackend(url), from 'ferrule/redis'.");
  else if (options.backend?.isShared && secret === undefined) {
    problems.add(
      'BAD_OPTION',
      'options.secret',
      'is missing, so replicas could not open what the others seal. Give them all the same one, as from `openssl rand -hex 32`.',
    );
  }
  const secrets: unknown[] = [secret].flat();
  const isSound = (one: unknown) => typeof one === 'string' && one.length >= MIN_SECRET_LENGTH;
  if (secret !== undefined && !(secrets.length > 0 && secrets.every(isSound))) {
    const what = Array.isArray(secret) ? 'is empty, or has one that is missing or too short' : 'is too short';
    const fix = `Give ${MIN_SECRET_LENGTH} random characters or more, as from \`openssl rand -hex 32\`.`;
    problems.add('BAD_OPTION', 'options.secret', `${what}. ${fix}`);
  }
  const isList = (names: unknown) =>
    names === undefined || (Array.isArray(names) && names.every((name) => typeof name === 'string'));
  if (!Object.entries(tools).every(([key, names]) => (key === 'only' || key === 'except') && isList(names))) {
    problems.add('BAD_OPTION', 'options.tools', 'must be { only: [names] }, { except: [names] }, or both.');
    problems.check();
  }
}
