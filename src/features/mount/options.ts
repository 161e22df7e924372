import type { AuthProvider, OAuthClientProvider } from '@modelcontextprotocol/client';
import { checkOptionNames } from '../../common/option-names.js';
import { Problems } from '../../common/problems.js';
import type { Command } from '../../transport/command.js';
import type { Awaitable } from '../../util/awaitable.js';

/** Makes a new `McpServer` or `Server` of the official SDK, version 1 or 2. */
export type ServerFactory = (context: {
  era: 'legacy';
}) => Awaitable<{ connect(transport: never): Promise<void>; close(): Promise<void> }>;

/** The options of `mount`. It takes one of `server`, `command` and `url`. */
export type MountOptions = {
  /** Goes in front of the name of each tool and prompt, as it is written. URIs stay as they are. */
  prefix?: string;
  /** Lets the app start while the server is down. Its items are added when it is up. */
  optional?: boolean;
  /** How long the server may answer nothing, not even a ping, before its open calls fail. By default ten minutes. */
  stallMs?: number;
} & (
  | { server: ServerFactory; command?: never; url?: never }
  | { command: Command; server?: never; url?: never }
  | {
      url: string | URL;
      headers?: Record<string, string>;
      /** Signs in at the server. It is given to the official client, and all callers share its tokens. */
      authProvider?: AuthProvider | OAuthClientProvider;
      server?: never;
      command?: never;
    }
);

const OPTION_NAMES = ['server', 'command', 'url', 'headers', 'authProvider', 'prefix', 'optional', 'stallMs'];

/** Throws a `BootError` for options that cannot work. */
export function checkMountOptions(options: MountOptions): void {
  const { server, command, url, prefix = '', optional = false, stallMs = Infinity } = options;
  const { authProvider } = options as { authProvider?: Partial<AuthProvider & OAuthClientProvider> };
  const problems = new Problems();
  checkOptionNames(options, OPTION_NAMES, 'mount', problems);
  const refuse = (message: string) => problems.add('BAD_OPTION', 'mount', message);
  if ([server, command, url].filter(Boolean).length !== 1) refuse('takes exactly one of server, command and url.');
  if (server && typeof server !== 'function')
    refuse('has a server that is no function. Each session needs its own: give () => new McpServer(…).');
  if (url && !(URL.canParse(String(url)) && /^https?:/i.test(String(url))))
    refuse('has a url that is not HTTP. Write it like http://127.0.0.1:3000/mcp.');
  if (!/^[\w.-]*$/.test(prefix)) refuse(`has the prefix "${prefix}". Use letters, digits, "_", "-" and ".".`);
  if (authProvider && !url) refuse('has an authProvider, which only a url can use. Give a command its `env`.');
  if (authProvider && typeof (authProvider.tokens ?? authProvider.token) !== 'function')
    refuse('has an authProvider with neither `token` nor `tokens`. Give one that the official client takes.');
  if (typeof optional !== 'boolean') refuse('has an `optional` that is neither true nor false.');
  if (typeof stallMs !== 'number' || !(stallMs > 0)) refuse('has a stallMs that is no number above 0.');
  problems.check();
}
