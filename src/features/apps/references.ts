// Finds what a page loads, as far as its text shows. An address that a script computes is out of sight.
import type { ViewCsp } from './options.js';

/** Something that a page loads, and the list of the CSP that must allow it. */
export interface Reference {
  address: string;
  list: keyof ViewCsp;
  /** Whether it is code, which may then be what greets the host. */
  isScript?: boolean;
}

const TOKEN =
  /<!--[^]*?(?:-->|$)|<(script|style)(\s[^>]*)?>([^]*?)(?:<\/\1|$)|<([a-z]+)((?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*)/gi;
const ATTRIBUTE = /([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?/g;
const CSS_ADDRESS = /\/\*[^]*?(?:\*\/|$)|(?:url\(|@import\s)\s*(?:"([^"]*)"|'([^']*)'|(?!url\()([^\s"'()]+))/g;
// An import counts only at the start of a line, since a bundle's strings may hold one too.
const IMPORT = /^[ \t]*import\b(?:[\w\s{},*$]{1,500}?\bfrom)? *["']([^"'\n]+)["']/gm;
const CONNECTION = /\b(?:fetch|WebSocket|EventSource)\(["'`]((?:http|ws)s?:\/\/[\w.:-]+)["'`/?]/g;
const MAPPED_ADDRESS = /:\s*"([^"]+)"/g;
const MEDIA = ['img', 'audio', 'video', 'source'];

const groupsOf = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match.slice(1).join(''));

function attributesOf(text: string): Partial<Record<string, string>> {
  const pairs = [...text.matchAll(ATTRIBUTE)].map(([, name = '', ...value]) => [name.toLowerCase(), value.join('')]);
  return Object.fromEntries(pairs) as Record<string, string>;
}

/** What a page loads, in the order written. */
export function referencesIn(html: string): Reference[] {
  const found: Reference[] = [];
  const add = (list: keyof ViewCsp, addresses: (string | undefined)[], isScript?: boolean) => {
    for (const address of addresses) if (address?.trim()) found.push({ address: address.trim(), list, isScript });
  };
  let hasImportMap = false;
  for (const [, rawTag, rawAttributes, body = '', otherTag = '', otherAttributes = ''] of html.matchAll(TOKEN)) {
    const tag = (rawTag ?? otherTag).toLowerCase();
    const { src, href, rel = '', type = '' } = attributesOf(rawAttributes ?? otherAttributes);
    if (tag === 'base') add('baseUriDomains', [href]);
    else if (tag === 'iframe') add('frameDomains', [src]);
    else if (MEDIA.includes(tag)) add('resourceDomains', [src]);
    else if (tag === 'link' && /stylesheet/i.test(rel)) add('resourceDomains', [href]);
    else if (tag === 'style') add('resourceDomains', groupsOf(body, CSS_ADDRESS));
    else if (tag === 'script' && type === 'importmap') {
      hasImportMap = true;
      add('resourceDomains', groupsOf(body, MAPPED_ADDRESS), true);
    } else if (tag === 'script' && /^(module|.*javascript)?$/i.test(type)) {
      const imports = groupsOf(body, IMPORT).filter((name) => !hasImportMap || /^[./]|:/.test(name));
      add('resourceDomains', [src, ...imports], true);
      add('connectDomains', groupsOf(body, CONNECTION));
    }
  }
  return found;
}
