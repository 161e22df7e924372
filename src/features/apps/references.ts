// Finds what a page loads and runs, as far as its text shows. An address that a script computes is out of sight.
import type { ViewCsp } from './options.js';

/** Something that a page loads, and the list of the CSP that must allow it. */
export interface Reference {
  address: string;
  list: keyof ViewCsp;
  /** Whether it is code, which may then be what greets the host. */
  isScript?: boolean;
}

/** A script that is written in the page. */
export interface Script {
  code: string;
  isModule: boolean;
}

const TOKEN =
  /<!--[^]*?(?:-->|$)|<(script|style)(\s[^>]*)?>([^]*?)(?:<\/\1|$)|<([a-z]+)((?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*)/gi;
const ATTRIBUTE = /([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?/g;
const CSS_ADDRESS = /\/\*[^]*?(?:\*\/|$)|(?:url\(|@import\s)\s*(?:"([^"]*)"|'([^']*)'|(?!url\()([^\s"'()]+))/g;
// An import counts only at the start of a line, since a bundle's strings may hold one too.
const IMPORT = /^[ \t]*import\b(?:[\w\s{},*$]{1,500}?\bfrom)? *["']([^"'\n]+)["']/gm;
// A call counts only if its first argument shows an origin or a path.
const ADDRESS = String.raw`\(\s*["'\x60](?:((?:http|ws)s?://[\w.:-]+)["'\x60/?]|(\.{0,2}/[\w./-]+)["'\x60?$])`;
const CONNECTION = new RegExp(String.raw`(?:(?<![\w$.])|window\.)(?:fetch|WebSocket|EventSource)${ADDRESS}`, 'g');
const LATE_IMPORT = new RegExp(String.raw`(?<![\w$.])import${ADDRESS}`, 'g');
const COMMENT_LINE = /^[ \t]*(?:\/\/|\* ).*/gm;
const MAPPED_ADDRESS = /:\s*"([^"]+)"/g;
const MEDIA = ['img', 'audio', 'video', 'source'];

const groupsOf = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match.slice(1).join(''));

function attributesOf(text: string): Partial<Record<string, string>> {
  const pairs = [...text.matchAll(ATTRIBUTE)].map(([, name = '', ...value]) => [name.toLowerCase(), value.join('')]);
  return Object.fromEntries(pairs) as Record<string, string>;
}

/** What a page loads, and its own scripts, in the order written. */
export function partsOf(html: string): { references: Reference[]; scripts: Script[] } {
  const found: Reference[] = [];
  const scripts: Script[] = [];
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
      const code = body.replace(COMMENT_LINE, '');
      const imports = groupsOf(code, IMPORT).filter((name) => !hasImportMap || /^[./]|:/.test(name));
      add('resourceDomains', [src, ...imports, ...groupsOf(code, LATE_IMPORT)], true);
      add('connectDomains', groupsOf(code, CONNECTION));
      if (!src) scripts.push({ code: body, isModule: /module/i.test(type) });
    }
  }
  return { references: found, scripts };
}
