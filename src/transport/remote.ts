import { BootError } from '../api/boot-error.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import { isObject } from '../util/json.js';

/** An ACP agent or proxy on the network. `http:` and `https:` reach an agent by HTTP, `ws:` and `wss:` by WebSocket. */
export interface Remote {
  url: string | URL;
  /** Sent with every request, such as `{ authorization: 'Bearer …' }`. */
  headers?: Record<string, string>;
}

/** A `Remote` that has been checked. */
export interface RemoteSpec {
  readonly url: URL;
  readonly headers: Record<string, string>;
}

/** Whether a text begins as the URL of a `Remote` does. */
export const isRemoteUrl = (text: string): boolean => /^(http|ws)s?:\/\//i.test(text);

function isHeader([name, value]: [string, unknown]): boolean {
  return /^[\w!#$%&'*+.^`|~-]+$/.test(name) && typeof value === 'string' && /^[\t -~]*$/.test(value.trim());
}

/** The `Remote` that a user gave, or `undefined` if it is something else. No error repeats it: it may hold secrets. */
export function toRemote(given: unknown, role: string): RemoteSpec | undefined {
  const remote = given instanceof URL || (typeof given === 'string' && isRemoteUrl(given)) ? { url: given } : given;
  if (!isObject(remote) || !('url' in remote) || 'command' in remote) return undefined;
  const where = `The ${role}`;
  const problems = new Problems();
  checkOptionNames(remote, ['url', 'headers'], where, problems);
  problems.check();
  const refuse = (message: string) => new BootError([{ code: 'BAD_OPTION', where, message }]);

  const [text, headers = {}] = [String(remote.url), remote.headers];
  if (!isRemoteUrl(text) || !URL.canParse(text))
    throw refuse('needs a whole `url` that starts with http://, https://, ws:// or wss://.');
  const url = new URL(text);
  if (url.username || url.password) throw refuse('has a name or a password in its `url`. Send them in `headers`.');
  if (!isObject(headers)) throw refuse('needs its `headers` as { name: value }.');
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers);
  if (!entries.every(isHeader))
    throw refuse('has a header whose name is not valid, or whose value is no line of text.');
  return { url, headers: Object.fromEntries(entries.map(([name, value]) => [name, String(value).trim()])) };
}
