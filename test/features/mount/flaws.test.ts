import { mount } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { listen, start, toolNames } from '../../support/apps.js';
import { memoryLogger } from '../../support/logger.js';
import { ERAS, LEGACY, MODERN, textOf } from '../../support/mcp-messages.js';
import { officialClient } from '../../support/official-client.js';
import { until } from '../../support/waiting.js';
import { say, type Script, scriptedServer, tool } from './scripted-server.js';

const GOOD = tool('good');
const tools = (...more: unknown[]): Script => ({ 'tools/list': () => ({ tools: [GOOD, ...more] }) });
const fail = () => {
  throw new Error('The database is down');
};

/** The official client in front of a mount, since it refuses a whole list for one flaw. */
async function served(era: string, script: Script) {
  const [remote, logger] = [await scriptedServer(era, script), memoryLogger()];
  const { url } = await listen({ imports: [mount({ url: remote.url })] }, { logger });
  const client = await officialClient(url, era);
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  return { remote, client, names, warnings: () => logger.lines.join('\n') };
}

describe.each(ERAS)('a server of %s', (era) => {
  test.each<[string, Script, string[], RegExp]>([
    ['`inputSchema: {}`', tools(tool('odd', { inputSchema: {} })), ['odd'], /mended: in odd/],
    ['no `inputSchema`', tools({ name: 'odd' }), ['odd'], /mended: in odd/],
    ['`description: null`', tools(tool('odd', { description: null })), ['odd'], /mended: in odd/],
    ['`annotations: null`', tools(tool('odd', { annotations: null, outputSchema: null })), ['odd'], /mended: in odd/],
    ['`required: null`', tools(tool('odd', { inputSchema: { type: 'object', required: null } })), ['odd'], /in odd/],
    ['a schema that takes a string', tools(tool('odd', { inputSchema: { type: 'string' } })), [], /odd is left out/],
    ['a tool with no name', tools({ inputSchema: { type: 'object' } }), [], /an entry of tools\/list is left out/],
    ['`null` for a tool', tools(null), [], /an entry of tools\/list is left out/],
    ['`nextCursor: null`', { 'tools/list': () => ({ tools: [GOOD], nextCursor: null }) }, [], /in nextCursor/],
    [
      'a page that fails',
      { 'tools/list': ({ cursor }) => (cursor ? fail() : { tools: [GOOD], nextCursor: '2' }) },
      [],
      /tools\/list failed/,
    ],
    ['a `resources/list` that fails', { ...tools(), 'resources/list': fail }, [], /resources\/list failed.*database/],
    ['a `prompts/list` with no list', { ...tools(), 'prompts/list': () => ({}) }, [], /prompts\/list failed/],
    [
      'a list that gets 500',
      { ...tools(), 'resources/templates/list': (_, { response }) => void response.writeHead(500).end() },
      [],
      /templates\/list failed/,
    ],
    [
      'a template that is none',
      {
        ...tools(),
        'resources/templates/list': () => ({ resourceTemplates: [{ name: 'odd', uriTemplate: 'a://{b' }] }),
      },
      [],
      /odd is left out/,
    ],
  ])('with %s is served, with a warning', async (_, script, others, warning) => {
    const { client, names, warnings } = await served(era, script);
    expect(await names()).toEqual(['good', ...others]);
    for (const name of await names()) expect(textOf(await client.callTool({ name }))).toBe('Done.');
    expect(warnings()).toMatch(warning);
  });

  test('with no flaw gets no warning', async () => {
    const { names, warnings } = await served(era, {
      'tools/list': ({ cursor }) => (cursor ? { tools: [tool('second')] } : { tools: [GOOD], nextCursor: '2' }),
    });
    expect([await names(), warnings()]).toEqual([['good', 'second'], '']);
  });

  test('that lists a name twice has it served once', async () => {
    expect(await (await served(era, tools(GOOD))).names()).toEqual(['good']);
  });

  test('that always gives the same page is read to an end', async () => {
    const { names } = await served(era, { 'tools/list': () => ({ tools: [GOOD], nextCursor: '' }) });
    expect(await names()).toEqual(['good']);
  });

  test('has its nulls mended in prompts, resources and results', async () => {
    const { client } = await served(era, {
      'prompts/list': () => ({ prompts: [{ name: 'ask', description: null, arguments: null }] }),
      'resources/list': () => ({ resources: [{ uri: 'a://b', mimeType: null }] }),
      'resources/templates/list': () => ({ resourceTemplates: null }),
      'tools/call': () => ({ content: [{ type: 'text', text: 'Done.', annotations: null }], isError: null }),
    });
    expect((await client.listPrompts()).prompts).toEqual([{ name: 'ask' }]);
    expect((await client.listResources()).resources).toEqual([{ uri: 'a://b', name: 'a://b' }]);
    expect((await client.callTool({ name: 'work' })).content).toEqual(say('Done.').content);
  });

  test.each([{ content: 7 }, { content: [{ type: 'text' }] }, { task: { taskId: '1' } }])(
    'whose result is %j fails that call by name',
    async (result) => {
      const { client } = await served(era, { 'tools/call': () => result });
      const reply = await client.callTool({ name: 'work' });
      expect([reply.isError, textOf(reply)]).toEqual([true, expect.stringContaining('"scripted" failed')]);
    },
  );

  test('is asked again for a list that failed', async () => {
    const { remote, client } = await served(era, { 'resources/list': fail });
    remote.script['resources/list'] = () => ({ resources: [{ uri: 'a://b', name: 'b' }] });
    await until(async () => (await client.listResources()).resources.length);
  });

  test('keeps its tools while their list fails', async () => {
    const { remote, names, warnings } = await served(era, { 'resources/list': fail });
    remote.script['tools/list'] = fail;
    await until(() => warnings().includes('tools/list failed'));
    expect(await names()).toEqual(['work']);
  });

  test('whose failures leave nothing to serve stops the start', async () => {
    const { url } = await scriptedServer(era, { 'tools/list': fail });
    await expect(start({ imports: [mount({ url })] })).rejects.toThrow(
      '"scripted" did not start: The database is down',
    );
  });
});

test.each<[string, Script[string]]>([
  ['500', (_, { response }) => void response.writeHead(500).end('Internal Server Error')],
  ['a broken connection', (_, { response }) => void response.destroy()],
  ['an internal error', fail],
  ['an empty result', () => ({})],
])('a 2025 server that answers `server/discover` with %s is served', async (_, answer) => {
  const { url } = await scriptedServer(LEGACY, { 'server/discover': answer });
  const app = await start({ imports: [mount({ url })] });
  expect(textOf(await app.callTool('work'))).toBe('Done.');
});

test('a 500 on `server/discover` gets a warning', async () => {
  const { warnings } = await served(LEGACY, {
    'server/discover': (_, { response }) => void response.writeHead(500).end(),
  });
  expect(warnings()).toMatch(/older era, since server\/discover failed.*500/);
});

test('a 2026 server that cannot be listened to is served, with a warning', async () => {
  const { names, warnings } = await served(MODERN, { 'subscriptions/listen': fail });
  expect([await names(), warnings()]).toEqual([['work'], expect.stringContaining('its changes are not heard yet')]);
});

test.each([
  [LEGACY, MODERN],
  [MODERN, LEGACY],
])('a server of %s that is replaced by one of %s is greeted again', async (before, after) => {
  const [old, next] = [await scriptedServer(before), await scriptedServer(after)];
  const app = await start({ imports: [mount({ url: old.url })] });
  const refuse: Script[string] = (_, { response }) => void response.writeHead(before === LEGACY ? 404 : 400).end();
  await old.stop();
  await next.stop();
  next.script['tools/list'] = () => ({ tools: [tool('work'), tool('fresh')] });
  next.script['tools/call'] = (params, exchange) =>
    exchange.request.headers['mcp-protocol-version'] === after ? say('Done.') : refuse(params, exchange);
  await next.restart(old.url);
  await until(async () => textOf(await app.callTool('work')) === 'Done.');
  await until(async () => (await toolNames(app)).includes('fresh'));
});
