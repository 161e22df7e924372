import { getUiCapability, RESOURCE_MIME_TYPE } from '@modelcontextprotocol/ext-apps/server';
import { Server } from '@modelcontextprotocol/server';
import { Catalog, mount } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { listen, start } from '../../support/apps.js';
import { memoryLogger } from '../../support/logger.js';
import { ERAS, textOf } from '../../support/mcp-messages.js';
import { officialClient } from '../../support/official-client.js';
import { startWatched } from '../../support/warnings.js';

const UI = 'io.modelcontextprotocol/ui';
const EXTENSIONS = { [UI]: { mimeTypes: [RESOURCE_MIME_TYPE] } };
const VIEW = { uri: 'ui://map/view.html', mimeType: RESOURCE_MIME_TYPE, text: '<p>', _meta: { ui: { csp: {} } } };

/** A server that lists no resource. With `isWary`, only a client that shows views gets the link. */
function mapServer({ link = VIEW.uri, isWary = false } = {}) {
  return () => {
    const server = new Server({ name: 'map', version: '1' }, { capabilities: { tools: {}, resources: {} } });
    const showsViews = () => getUiCapability(server.getClientCapabilities()) !== undefined;
    server.setRequestHandler('tools/list', () => {
      const _meta = isWary && !showsViews() ? {} : { ui: { resourceUri: link } };
      return { tools: [{ name: 'show', inputSchema: { type: 'object' }, _meta }] };
    });
    server.setRequestHandler('tools/call', () => ({ content: [{ type: 'text', text: String(showsViews()) }] }));
    server.setRequestHandler('resources/list', () => ({ resources: [] }));
    server.setRequestHandler('resources/read', ({ params }) => {
      if (params.uri !== VIEW.uri) throw new Error('No such page');
      return { contents: [VIEW] };
    });
    return server;
  };
}

describe.each(ERAS)('in %s', (era) => {
  const clientOf = async (server: any) => officialClient((await listen({ imports: [mount({ server })] })).url, era);

  test('a view that its server does not list is served, and the extension declared', async () => {
    const client = await clientOf(mapServer());
    expect(client.getServerCapabilities()!.extensions).toMatchObject(EXTENSIONS);
    expect((await client.readResource({ uri: VIEW.uri })).contents).toEqual([VIEW]);
  });

  test('a server without views declares none', async () => {
    const client = await clientOf(mapServer({ isWary: true }));
    expect(client.getServerCapabilities()!.extensions?.[UI]).toBeUndefined();
  });

  test('a server hears who shows views, once the app declares them', async () => {
    const module = { imports: [mount({ server: mapServer({ isWary: true }) })], extensions: { [UI]: {} } };
    const host = await start(module, { protocolVersion: era, clientCapabilities: { extensions: EXTENSIONS } });
    const plain = await start(module, { protocolVersion: era });
    expect((await host.listTools())[0]._meta).toEqual({ ui: { resourceUri: VIEW.uri } });
    expect([textOf(await host.callTool('show')), textOf(await plain.callTool('show'))]).toEqual(['true', 'false']);
  });
});

test('a view that is not listed can be disabled', async () => {
  const app = await start({ imports: [mount({ server: mapServer() })] });
  app.get(Catalog).disable(VIEW.uri, 'resource');
  await expect(app.readResource(VIEW.uri)).rejects.toThrow(/not found/i);
});

test('a view that its server cannot give is a warning, and the tool still works', async () => {
  const logger = memoryLogger();
  const app = await start({ imports: [mount({ server: mapServer({ link: 'ui://gone' }) })] }, { logger });
  expect(logger.entries.map(({ message }) => message).join()).toMatch(
    /ui:\/\/gone, which cannot be read.*No such page/,
  );
  expect((await app.request('resources/list')).resources).toEqual([]);
  expect(textOf(await app.callTool('show'))).toBe('false');
});

test.each([
  [{ prefix: 'map_', server: mapServer() }, ['VIEW_BEHIND_PREFIX']],
  [{ server: mapServer() }, []],
  [{ prefix: 'map_', server: mapServer({ isWary: true }) }, []],
])('a prefix before views is a warning: %#', async (options, codes) => {
  expect((await startWatched({ imports: [mount(options)] })).codes()).toEqual(codes);
});
