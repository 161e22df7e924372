// `--port`: for MCP, and for ACP, which always needs a token.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { AuthOptions } from '../auth/options.js';
import type { AcpListenOptions, ServerOptions } from '../server/options.js';
import { UsageError } from './failure.js';
import { note } from './terminal.js';

const GIVEN = 'FERRULE_TOKEN';
/** How `--watch` gives each restart the same token. */
const KEPT = 'FERRULE_WATCH_TOKEN';
const MIN_TOKEN_LENGTH = 16;

const LISTEN_FAULTS: Partial<Record<string, (port: number, host: string) => string>> = {
  EADDRINUSE: (port) => `Port ${port} is in use. Stop what is using it, or give another --port.`,
  EACCES: (port) => `Port ${port} is not open to this user. Give a --port above 1023.`,
  EADDRNOTAVAIL: (_, host) => `${host} is not an address of this machine. Give another --host.`,
  ENOTFOUND: (_, host) => `${host} is not a known name. Give another --host.`,
};

interface Address {
  port: number;
  host?: string;
}

interface Listenable<Where> {
  listen(where: Where): Promise<{ url: string }>;
  close(): Promise<void>;
}

const newToken = () => randomBytes(32).toString('base64url');
const digestOf = (text: string) => createHash('sha256').update(text).digest();

/** The variables with which every restart of a watched program takes the same token. */
export const keptToken = (): Record<string, string> => ({ [KEPT]: newToken() });

/** Takes a variable out of the environment, which the agent would otherwise inherit. */
function take(name: string): string | undefined {
  const value = process.env[name]?.trim();
  Reflect.deleteProperty(process.env, name);
  return value;
}

interface Tokens {
  given?: string;
  kept?: string;
}

/** Takes the tokens out of the environment. Those taken `earlier` win, as a shell's variables do over a .env file's. */
export function takeTokens(earlier?: Tokens): Tokens {
  const [given, kept] = [take(GIVEN), take(KEPT)];
  return { given: earlier?.given ?? given, kept: earlier?.kept ?? kept };
}

/** Says so if a token was given that a server of MCP does not ask for. */
export function noteUnusedToken({ given }: Tokens = {}): void {
  if (given) note(`${GIVEN} guards only ACP. This serves MCP, which only an exported \`auth\` guards.`);
}

function tokenAuth(token: string): AuthOptions {
  if (token.length < MIN_TOKEN_LENGTH || !/^[!-~]+$/.test(token))
    throw new UsageError(`${GIVEN} needs ${MIN_TOKEN_LENGTH} characters or more, and no spaces. Unset, one is made.`);
  const digest = digestOf(token);
  return { verify: (offered) => timingSafeEqual(digestOf(offered), digest) && { subject: 'owner' } };
}

/** Listens and says where, or says what is wrong with the address. */
export async function servePort<Where extends Address>(
  protocol: 'MCP' | 'ACP',
  server: Listenable<Where>,
  where: Where,
): Promise<void> {
  const { port, host = '127.0.0.1' } = where;
  try {
    note(`Serving ${protocol} at ${(await server.listen(where)).url}`);
  } catch (error) {
    await server.close();
    // A service that fails to start may throw the same codes about a port or a host of its own.
    const { code = '', port: failed = port, hostname = host } = Object(error) as Record<string, string | undefined>;
    const fault = failed === port && hostname === host ? LISTEN_FAULTS[code] : undefined;
    throw fault ? new UsageError(fault(port, host)) : error;
  }
}

/** Serves ACP to the callers of `auth`, or else to whoever has the token, which is made and shown if none is given. */
export async function serveAcp(
  agent: Listenable<AcpListenOptions>,
  address: Address,
  { auth, allowedHosts, allowedOrigins }: ServerOptions = {},
  { given, kept: made = newToken() } = takeTokens(),
): Promise<void> {
  if (auth && given !== undefined) throw new UsageError(`${GIVEN} would be ignored, since the file exports \`auth\`.`);
  await servePort('ACP', agent, { ...address, auth: auth ?? tokenAuth(given ?? made), allowedHosts, allowedOrigins });
  if (!auth && given === undefined) note(`Clients must send this header: Authorization: Bearer ${made}`);
}
