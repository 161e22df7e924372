import { METADATA_PATH } from '../auth/bearer-tokens.js';
import type { HttpExchange, ResponseHeaders } from '../transport/http.js';
import type { JsonObject } from '../util/json.js';

/**
 * The pages that are served before any check. Health probes call by IP address, so they would fail the Host check, and
 * clients read the metadata to learn where to get a token.
 */
export interface PublicPages {
  healthPath: string | false;
  /** Resolves to `'ok'`, or to what is the matter. */
  health(): Promise<string>;
  metadata: JsonObject | undefined;
}

const JSON_TYPE = { 'content-type': 'application/json' };
const ANY_PAGE = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };

function respond(http: HttpExchange, status: number, headers: ResponseHeaders, body: JsonObject): void {
  http.respond(status, { ...JSON_TYPE, ...headers }, http.method === 'HEAD' ? undefined : JSON.stringify(body));
}

/** Answers a request for a public page. False if it is for something else. */
export function servePublicPage(http: HttpExchange, pages: PublicPages): boolean {
  const { method } = http;
  if (method !== 'GET' && method !== 'HEAD' && method !== 'OPTIONS') return false;
  const { path } = http;
  if (path === pages.healthPath) {
    const headers = { 'cache-control': 'no-store' };
    void pages.health().then((status) => respond(http, status === 'ok' ? 200 : 503, headers, { status }));
  } else if (pages.metadata && `${path}/`.startsWith(`${METADATA_PATH}/`)) {
    if (method === 'OPTIONS') http.respond(204, { ...ANY_PAGE });
    else respond(http, 200, { ...ANY_PAGE, 'cache-control': 'max-age=3600' }, pages.metadata);
  } else return false;
  return true;
}
