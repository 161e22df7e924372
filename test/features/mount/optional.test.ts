import { type Catalog, mount } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { start, toolNames } from '../../support/apps.js';
import { memoryLogger } from '../../support/logger.js';
import { LEGACY, MODERN, paramsOf, textOf } from '../../support/mcp-messages.js';
import { gate, until } from '../../support/waiting.js';
import { policy } from './policy.js';
import { scriptedServer, tool } from './scripted-server.js';

async function downServer() {
  const remote = await scriptedServer(MODERN, {
    'tools/list': () => ({ tools: ['read', 'write', 'drop', 'admin_x', 'later'].map((name) => tool(name)) }),
    'prompts/list': () => ({ prompts: [{ name: 'ask' }] }),
    'resources/list': () => ({ resources: [{ uri: 'a://secret', name: 'secret' }] }),
  });
  await remote.stop();
  return remote;
}

test('a server that is down stops the start', async () => {
  const { url } = await downServer();
  await expect(start({ imports: [mount({ url })] })).rejects.toThrow(/"127.0.0.1:\d+" did not start: .*ECONNREFUSED/);
});

describe('an optional server', () => {
  test('joins when it is up, and what the app has hidden meanwhile stays hidden', async () => {
    const [remote, logger] = [await downServer(), memoryLogger()];
    let kept!: Catalog;
    const hide = policy((catalog) => {
      kept = catalog;
      catalog.disable('o_write');
      catalog.remove('o_drop');
      catalog.disable('o_later');
      catalog.enable('o_later');
      catalog.remove('o_ask', 'prompt');
      catalog.disable('a://secret', 'resource');
    });
    const app = await start(
      { imports: [mount({ url: remote.url, prefix: 'o_', optional: true })], providers: [hide] },
      { logger, protocolVersion: LEGACY, tools: { except: ['o_admin*'] } },
    );
    expect(await toolNames(app)).toEqual([]);
    await remote.restart();
    await until(() => paramsOf(app.notifications, 'tools/list_changed').length);
    expect(await toolNames(app)).toEqual(['o_read', 'o_later']);
    expect(textOf(await app.callTool('o_read'))).toBe('Done.');
    for (const name of ['o_write', 'o_drop', 'o_admin_x'])
      await expect(app.callTool(name)).rejects.toThrow('Tool not found');
    expect((await app.request('prompts/list')).prompts).toEqual([]);
    await expect(app.readResource('a://secret')).rejects.toThrow('Resource not found');
    expect(logger.lines).toEqual([
      expect.stringMatching(/it will join when it is up: .*ECONNREFUSED/),
      'mount(scripted): it has joined',
    ]);

    kept.enable('o_write');
    expect(await toolNames(app)).toContain('o_write');
    expect(() => kept.disable('o_wirte')).toThrow('no such tool');
  });

  test('excuses no name outside its prefix', async () => {
    const imports = [mount({ url: (await downServer()).url, prefix: 'o_', optional: true })];
    await expect(start({ imports }, { tools: { except: ['write'] } })).rejects.toThrow('"write"');
    await expect(start({ imports, providers: [policy((catalog) => catalog.disable('write'))] })).rejects.toThrow(
      '"write"',
    );
  });

  test('has a misspelt name warned of when it joins', async () => {
    const [remote, logger] = [await downServer(), memoryLogger()];
    const imports = [mount({ url: remote.url, prefix: 'o_', optional: true })];
    await start(
      { imports, providers: [policy((catalog) => catalog.disable('o_wirte'))] },
      { logger, tools: { except: ['o_dorp'] } },
    );
    await remote.restart();
    await until(() => logger.lines.join().includes('has joined'));
    expect(logger.lines.filter((line) => line.includes('Check its spelling'))).toEqual([
      expect.stringContaining('no tool "o_wirte"'),
      expect.stringContaining('no tool "o_dorp"'),
    ]);
  });

  test('that is up is there at the start, and its names are checked then', async () => {
    const imports = [mount({ url: (await scriptedServer(MODERN)).url, optional: true })];
    expect(await toolNames(await start({ imports }))).toEqual(['work']);
    await expect(start({ imports }, { tools: { except: ['wrok'] } })).rejects.toThrow('"wrok"');
  });

  test('that is slow holds up neither the start nor the stop', async () => {
    const answer = gate();
    const remote = await scriptedServer(MODERN);
    remote.script['server/discover'] = (...sent) => answer.then(() => remote.usual['server/discover'](...sent));
    const slow = () =>
      start({ imports: [mount({ url: remote.url, optional: true })] }, { limits: { shutdownMs: 1000 } });
    const [closed, app] = await Promise.all([slow(), slow()]);
    await closed.close();
    answer.open();
    await until(async () => (await toolNames(app)).includes('work'));
  });

  test('whose command is missing lets the app start', async () => {
    const logger = memoryLogger();
    await start({ imports: [mount({ command: 'ferrule-no-such-program', optional: true })] }, { logger });
    expect(logger.lines.join()).toMatch(/it will join when it is up: .*was not found/);
  });
});
