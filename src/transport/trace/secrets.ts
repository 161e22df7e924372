import { isObject, type JsonObject } from '../../util/json.js';

const HIDDEN = '[hidden]';

/** How the name of a secret ends. A progress token or a page token opens nothing, and is needed to follow a trace. */
const SECRET = `(?:${[
  'authorization',
  'pass(?:words?|wd|phrase)',
  'secrets?',
  'cookies?',
  'credentials?',
  '(?<!(?:progress|page)[-_]?)token',
  '(?:api|access|refresh|\\bid|auth|bearer|secret|private|signing|encryption|subscription|license|master)[-_]?key',
].join('|')})`;
/** These endings mean a secret only in the capitals of an environment variable: `sort_key` is none. */
const SECRET_VARIABLE = '[A-Z\\d]_(?:KEY|PAT|PASS)';

const NAMES = [new RegExp(`${SECRET}$`, 'i'), new RegExp(`${SECRET_VARIABLE}$`)];
const isSecretName = (name: unknown) => typeof name === 'string' && NAMES.some((pattern) => pattern.test(name));
const isSecretFlag = (word: unknown) => typeof word === 'string' && /^--?[\w-]+$/.test(word) && isSecretName(word);

const WORD = `(?:"[^"\\n]*"|'[^'\\n]*'|[^\\s"'&]+)`;
const SETS_QUOTED = `(?: {1,32}= {1,32}|'?: ?)\\\\?["'](?![\\s,)])`;
const YAML_VALUE = `[^\\s"'[{|>\\\\][^\\s,;]*?(?=$|\\\\[nr]|")`;
/** Secrets inside text. The first group of each is what leads up to the secret, and is kept. */
const IN_TEXT = [
  /(:\/\/[^\s/:@"]*:)[^\s/"]+(?=@)/g,
  /([?&](?:key|auth|code|sig|[\w-]{0,32}signature)=)[^\s"'&#]+/gi,
  new RegExp(`(${SECRET}=)(?![=>])${WORD}`, 'gi'),
  new RegExp(`(${SECRET_VARIABLE}=)(?!=)${WORD}`, 'g'),
  new RegExp(`((?<![\\w-])--[\\w-]{0,64}${SECRET} +)(?!-)${WORD}`, 'gi'),
  // A tool's result repeats its structured content as JSON text.
  new RegExp(`(${SECRET}": ?")(?:[^"\\\\\\n]|\\\\.){1,8192}`, 'gi'),
  // There, JSON text that a string held is escaped once more.
  new RegExp(`(${SECRET}\\\\": ?\\\\")[^"\\\\\\n]{1,8192}`, 'gi'),
  // With spaces around it, only a quoted value is a secret: `token = next()` is code.
  new RegExp(`(${SECRET}${SETS_QUOTED})[^"'\\\\\\n]{1,8192}`, 'gi'),
  new RegExp(`(${SECRET_VARIABLE}${SETS_QUOTED})[^"'\\\\\\n]{1,8192}`, 'g'),
  // A line of YAML, also where JSON text holds it.
  new RegExp(`((?:^|\\\\n|")[ \\t-]{0,64}[\\w.-]{0,64}${SECRET}: +)${YAML_VALUE}`, 'gim'),
  new RegExp(`((?:\\bauthorization|\\bcookie|\\bx-[\\w-]{0,64}${SECRET}): +)[^\\n"']+`, 'gi'),
  /(\bBearer )[\w.~+/=-]{16,}/g,
];

/** No secret's name is in it, and to search an image for one takes long. */
const BASE64 = /^[A-Za-z\d+/]+={0,2}$/;

/** JSON text without whatever a name marks as secret, and the values that were left out. */
export function withoutSecrets(data: unknown): { json: string; secrets: unknown[] } {
  const secrets: unknown[] = [];
  const hide = (secret: unknown) => (secrets.push(secret), HIDDEN);
  const hideValue = (pair: JsonObject) => ({ ...pair, value: hide(pair.value) });
  const hideIn = (text: string, pattern: RegExp) =>
    text.replace(pattern, (found, lead: string) => lead + hide(found.slice(lead.length)));

  /** Headers and environments are where credentials travel, so only their names are kept. */
  function namesOnly(value: object): unknown {
    if (Array.isArray(value)) return value.map((pair) => (isObject(pair) ? hideValue(pair) : hide(pair)));
    return Object.fromEntries(Object.entries(value).map(([name, secret]) => [name, hide(secret)]));
  }

  function replace(key: string, value: unknown): unknown {
    if (value == null || typeof value === 'boolean' || value === HIDDEN) return value;
    if (isSecretName(key)) return hide(value);
    if (typeof value === 'bigint') return value.toString();
    if (typeof value === 'string') return BASE64.test(value) ? value : IN_TEXT.reduce(hideIn, value);
    if (typeof value !== 'object') return value;
    if (key === 'headers' || key === 'env') return namesOnly(value);
    if (Array.isArray(value))
      return value.map((item: unknown, at) => (isSecretFlag(value[at - 1]) ? hide(item) : item));
    return isObject(value) && 'value' in value && isSecretName(value.name) ? hideValue(value) : value;
  }

  return { json: JSON.stringify(data ?? null, replace), secrets };
}
