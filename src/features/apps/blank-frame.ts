// The known reasons why a host shows a view as a blank frame, or only in part.
import { CSP_SOURCE, type Mistake, type ViewOptions } from './options.js';
import { partsOf, type Script } from './references.js';

/** A warning's code, its cause and its fix. */
export type Cause = [code: string, ...Mistake];

/** Addresses that need no server. */
const INLINE = /^(#|data:|blob:|about:|javascript:)/i;
/** A host sends nothing until it has had both. */
const HANDSHAKE = ['ui/initialize', 'ui/notifications/initialized'];
const CLAUDE_DOMAIN = /^[\da-f]{32}\.claudemcpcontent\.com$/;

/** As a browser matches a source, which also allows the secure form of its scheme. */
function allows(source: string, { protocol, hostname, port }: URL): boolean {
  const [, scheme, host, allowedPort = ''] = CSP_SOURCE.exec(source.toLowerCase()) ?? [];
  if (!scheme) return source === '*';
  if (protocol !== scheme && protocol !== scheme.replace(':', 's:')) return false;
  if (!host) return true;
  const fitsHost = host.startsWith('*.') ? hostname.endsWith(host.slice(1)) : hostname === host;
  const usualPort = protocol.endsWith('s:') ? '443' : '80';
  return fitsHost && [port, port || usualPort, '*'].includes(allowedPort);
}

function webUrlOf(address: string, base: string | undefined): URL | undefined {
  const url = URL.parse(address.replace(/^\/\//, 'https://'), base);
  return url && /^(http|ws)s?:$/.test(url.protocol) ? url : undefined;
}

/** Why a script that is no module would not run at all. */
function syntaxErrorIn({ code, isModule }: Script): string | undefined {
  try {
    // eslint-disable-next-line @typescript-eslint/no-implied-eval -- It is compiled, and never called.
    if (!isModule) new Function(code);
  } catch (error) {
    // A runtime that forbids compiling throws another kind.
    if (error instanceof SyntaxError) return error.message;
  }
  return undefined;
}

/** Why a host may fail to show this page. */
export function* causesOfBlankFrame(html: string, { csp = {}, domain }: ViewOptions): Generator<Cause> {
  const { references: all, scripts } = partsOf(html);
  const references = all.filter(({ address }) => !INLINE.test(address));
  const base = references.find(({ list, address }) => list === 'baseUriDomains' && URL.canParse(address))?.address;
  for (const { address, list } of references) {
    const url = webUrlOf(address, base);
    if (url && !csp[list]?.some((source) => allows(source, url))) {
      const message = `has a view that uses ${url.origin}, which the host will block.`;
      yield ['VIEW_BLOCKED_BY_CSP', message, `Add '${url.origin}' to \`csp.${list}\`.`];
    } else if (!url && list === 'connectDomains') {
      const message = `has a view that fetches "${address}", but its frame is not at your server's origin.`;
      yield ['VIEW_NOT_BUNDLED', message, 'Call a tool, or give the whole URL and list it in `csp.connectDomains`.'];
    } else if (!url && list !== 'baseUriDomains') {
      const message = `has a view that loads "${address}", but a host gets only the page itself.`;
      yield ['VIEW_NOT_BUNDLED', message, 'Build it into one file, and give that file to @View.'];
    }
  }
  for (const error of scripts.flatMap((script) => syntaxErrorIn(script) ?? [])) {
    const fix = 'It must be JavaScript, and needs type="module" for `import` or a top-level `await`.';
    yield ['VIEW_BAD_SCRIPT', `has a view with a script that cannot run: ${error}.`, fix];
  }
  const unsent = HANDSHAKE.find((method) => !scripts.some(({ code }) => code.includes(method)));
  if (unsent && !references.some(({ isScript }) => isScript)) {
    const message = `has a view that never sends ${unsent}, so it gets no result, and some hosts keep it hidden.`;
    yield ['VIEW_NO_HANDSHAKE', message, 'Call connect() on an App of @modelcontextprotocol/ext-apps.'];
  }
  if (typeof domain === 'string' && !CLAUDE_DOMAIN.test(domain)) {
    const message = `has a view with the domain "${domain}", but Claude takes only one that is derived from the server's URL.`;
    yield ['VIEW_DOMAIN', message, 'Leave `domain` out, or give a function that chooses it by the client.'];
  }
}
