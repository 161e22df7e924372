import { openapi } from 'ferrule/openapi';
import type { RequestListener } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { host } from '../../support/loopback.js';
import { startWatched } from '../../support/warnings.js';

/** An API on loopback that keeps its requests. It answers 204 unless `reply` does otherwise. */
export async function recordingApi(reply: RequestListener = (_, response) => response.writeHead(204).end()) {
  const requests: { method: string; url: string; headers: any; body: Buffer }[] = [];
  const origin = await host(async (request, response) => {
    const { method, url, headers } = request as any;
    requests.push({ method, url, headers, body: await buffer(request) });
    reply(request, response);
  });
  return { origin, requests };
}

export const documentOf = (paths: object, more: object = {}) => ({ openapi: '3.0.3', paths, ...more });

/** A document whose one operation is the tool `run`. */
export const oneOperation = (route: string, fields: object = {}, more: object = {}) => {
  const [method, path] = route.split(' ');
  return documentOf({ [path]: { [method.toLowerCase()]: { operationId: 'run', ...fields } } }, more);
};

export const parameter = (place: string, name: string, schema: object = { type: 'string' }, more: object = {}) => ({
  in: place,
  name,
  schema,
  ...more,
});

export const bodyAs = (type: string, schema?: object, more: object = {}) => ({
  requestBody: { required: true, content: { [type]: { schema, ...more } } },
});

export const objectWith = (properties: object, more: object = {}) => ({ type: 'object', properties, ...more });

/** Serves a document in front of a recording API. */
export async function serve(document: any, { reply, app: appOptions, ...options }: any = {}) {
  const api = await recordingApi(reply);
  const started = await startWatched({ imports: [openapi({ document, baseUrl: api.origin, ...options })] }, appOptions);
  const call = (args: object = {}, name = 'run'): Promise<any> => started.app.callTool(name, args as any);
  return {
    ...api,
    ...started,
    call,
    /** The request that a call sends. */
    async sent(args: object = {}, name = 'run') {
      const result = await call(args, name);
      if (result.isError) throw new Error(result.content[0].text);
      return api.requests.at(-1)!;
    },
    input: async (): Promise<any> => (await started.app.listTools())[0].inputSchema,
  };
}
