// APIs repeat a request in their errors and links, and so would show the app's keys to the model and to the log.
import type { OwnHeaders } from './headers.js';
import { percentEncode } from './styles.js';

/** A shorter value is no key, and would be found in other words. */
const MIN_LENGTH = 8;

const KEY_NAME = /key|token|secret|pass|auth|sig|code|appid|jwt/i;
const PLAIN_HEADERS = ['accept', 'content-type', 'user-agent'];
const HIDDEN = '[hidden]';

/** A value as it is, and as a URL or JSON may write it. */
function spellingsOf(value: string): string[] {
  if (value.length < MIN_LENGTH) return [];
  const inQuery = String(new URLSearchParams({ '': value })).slice(1);
  return [value, inQuery, percentEncode(value), JSON.stringify(value).slice(1, -1), value.replaceAll('/', '\\/')];
}

/** A header's value, and what follows its scheme or the names of its cookies. */
const partsOf = (value = '') => [value, ...value.split(';').map((part) => part.replace(/^\s*[^\s=]+[ =](?!=|$)/, ''))];

/** An error's text, without any value of the app's headers and query. */
export function hiddenInError(text: string, query: URLSearchParams, headers: OwnHeaders): string {
  const inHeaders = [...headers].flatMap(([name, value]) => (PLAIN_HEADERS.includes(name) ? [] : partsOf(value)));
  const secrets = [...query.values(), ...inHeaders].flatMap(spellingsOf).sort((a, b) => b.length - a.length);
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
}

/** A reply's text, without the app's keys in its links. The rest is data, which may hold a tenant's name or a version. */
export function hiddenInLinks(text: string, query: URLSearchParams): string {
  let rest = text;
  for (const [name, value] of query)
    if (KEY_NAME.test(name))
      for (const secret of spellingsOf(value)) rest = rest.replaceAll(`=${secret}`, `=${HIDDEN}`);
  return rest;
}
