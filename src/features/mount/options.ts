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
} & (
  | { server: ServerFactory; command?: never; url?: never }
  | { command: Command; server?: never; url?: never }
  | { url: string | URL; headers?: Record<string, string>; server?: never; command?: never }
);

/** Throws a `BootError` for options that cannot work. */
export function checkMountOptions(options: MountOptions): void {
  const { server, command, url, prefix = '' } = options;
  const problems = new Problems();
  checkOptionNames(options, ['server', 'command', 'url', 'headers', 'prefix'], 'mount', problems);
  const refuse = (message: string) => problems.add('BAD_OPTION', 'mount', message);
  if ([server, command, url].filter(Boolean).length !== 1) refuse('takes exactly one of server, command and url.');
  if (server && typeof server !== 'function')
    refuse('has a server that is no function. Each session needs its own: give () => new McpServer(…).');
  if (url && !(URL.canParse(String(url)) && /^https?:/i.test(String(url))))
    refuse('has a url that is not HTTP. Write it like http://127.0.0.1:3000/mcp.');
  if (!/^[\w.-]*$/.test(prefix)) refuse(`has the prefix "${prefix}". Use letters, digits, "_", "-" and ".".`);
  problems.check();
}
