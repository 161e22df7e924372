// Both sides' requests go to one server on loopback, and are compared as they arrive there.
import { request } from 'node:http';

/** Sends what swagger-client built. Node's client takes any method with a body, which `fetch` does not. */
export async function send({ url, method, headers, body }: any, origin: string): Promise<void> {
  if (new URL(url).origin !== origin) throw new Error(`${url} is not on the test's server`);
  const encoded = new Response(body);
  const bytes = Buffer.from(await encoded.arrayBuffer());
  const given = new Headers(headers);
  if (body instanceof FormData) given.set('content-type', encoded.headers.get('content-type')!);
  await new Promise((replied, reject) => {
    const options = { method, headers: { ...Object.fromEntries(given), 'content-length': bytes.length } };
    request(url, options, (reply) => replied(reply.resume()))
      .on('error', reject)
      .end(bytes);
  });
}

export interface Part {
  name: string;
  filename?: string;
  type?: string;
  data: string;
}

/** A request that arrived: its method, path, query and body, and its headers by their names. */
export type Seen = Record<string, any>;

function partsOf(body: Buffer, boundary: string): Part[] {
  const parts = body.toString('latin1').split(`--${boundary}`).slice(1, -1);
  return parts.map((part) => {
    const [, head, data] = /^(.*?)\r\n\r\n(.*)\r\n$/s.exec(part)!;
    const [name, filename, type] = [/ name="(.*?)"/, /filename="(.*?)"/, /content-type: (.*)/i].map(
      (one) => one.exec(head)?.[1],
    );
    return { name: name!, filename, type, data };
  });
}

const byName = (pairs = '') =>
  pairs
    .split('&')
    .filter(Boolean)
    .sort((a, b) => a.split('=')[0].localeCompare(b.split('=')[0]));

/** Leaves out only what has no meaning: the transport's headers, the boundary, and the order of different names. */
export function seen({ method, url, headers: all, body }: any): Seen {
  const { host: _host, connection: _connection, 'content-length': _length, 'user-agent': _agent, ...headers } = all;
  const [path, query] = url.split('?');
  const [type = '', boundary] = headers['content-type']?.split('; boundary=') ?? [];
  const request = { ...headers, method, path, query: byName(query), 'content-type': type };
  if (boundary) return { ...request, parts: partsOf(body, boundary).sort((a, b) => a.name.localeCompare(b.name)) };
  if (type.includes('urlencoded')) return { ...request, form: byName(String(body)) };
  return {
    ...request,
    body: type.includes('json') && body.length > 0 ? JSON.parse(String(body)) : body.toString('latin1'),
  };
}
