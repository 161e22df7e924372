import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { mount, Service, Tool } from 'ferrule';
import { createTestChain } from 'ferrule/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { listen, start } from '../../support/apps.js';
import { commandToRun } from '../../support/commands.js';
import { folderWith } from '../../support/folders.js';
import { memoryLogger } from '../../support/logger.js';
import { ERAS, LEGACY, MODERN, paramsOf, textOf } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { officialClient } from '../../support/official-client.js';
import { inCheckout } from '../../support/paths.js';
import { isRunning } from '../../support/processes.js';
import { until } from '../../support/waiting.js';
const EVERYTHING = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js');
const OLD = [process.execPath, inCheckout('test/support/fixtures/old-server.mjs')];

@Service()
class Own {
  @Tool()
  own() {
    return 'Still here.';
  }
}

/** The reference server, with a record of its process id and of all that it is sent. */
function tappedEverything() {
  const tap = inCheckout('test/features/mount/fixtures/tap.mjs');
  const file = join(folderWith(), 'tap');
  const command = { command: process.execPath, args: ['--import', tap, EVERYTHING], env: { TAP: file } };
  return {
    command,
    lines: () =>
      readFileSync(file, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
  };
}

describe('server-everything over stdio', () => {
  test.each(ERAS)('serves a %s client through us, and its death fails only its open calls', async (version) => {
    const { command, lines } = tappedEverything();
    const logger = memoryLogger();
    const { url } = await listen({ imports: [mount({ command, prefix: 'ev_' })], providers: [Own] }, { logger });
    const client = await officialClient(url, version, { capabilities: { elicitation: {}, sampling: {} } });
    const call = (name: string, args = {}, more = {}, options = {}) =>
      client.callTool({ name: `ev_${name}`, arguments: args, ...more }, options) as Promise<any>;

    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(['own', 'ev_echo', 'ev_trigger-sampling-request']));
    expect(logger.lines.join()).toContain('simulate-research-query is left out: it runs only as a task');
    expect(textOf(await call('get-sum', { a: 2, b: 3 }))).toBe('The sum of 2 and 3 is 5.');
    expect((await call('get-structured-content', { location: 'Chicago' })).structuredContent).toHaveProperty(
      'humidity',
    );
    expect(await call('get-sum', { a: 'x' })).toMatchObject({ isError: true });

    const [fixed] = (await client.listResources()).resources;
    expect((await client.readResource({ uri: fixed.uri })).contents).toMatchObject([{ uri: fixed.uri }]);
    const { contents } = await client.readResource({ uri: 'demo://resource/dynamic/text/7' });
    expect(contents).toMatchObject([{ text: expect.stringContaining('Resource 7') }]);
    const { messages } = await client.getPrompt({ name: 'ev_args-prompt', arguments: { city: 'Oslo' } });
    expect(JSON.stringify(messages)).toContain('Oslo');
    const { completion } = await client.complete({
      ref: { type: 'ref/prompt', name: 'ev_completable-prompt' },
      argument: { name: 'department', value: 'E' },
    });
    expect(completion.values).toEqual(['Engineering']);

    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name: 'Ada' } }));
    expect(textOf(await call('trigger-elicitation-request'))).toContain('Ada');
    expect(lines().filter(({ params }) => params?.name === 'trigger-elicitation-request')).toHaveLength(1);

    await call('trigger-long-running-operation', { duration: 0.03, steps: 3 }, { _meta: { progressToken: 'short' } });
    expect(paramsOf(client.heard, 'progress')).toEqual(
      [1, 2, 3].map((progress) => ({ progressToken: 'short', progress, total: 3 })),
    );

    const long = async (progressToken: string, signal?: AbortSignal) => {
      const args = { duration: 1000, steps: 50_000 };
      const result = call('trigger-long-running-operation', args, { _meta: { progressToken } }, { signal });
      await until(() => paramsOf(client.heard, 'progress').some((sent) => sent.progressToken === progressToken));
      return { result };
    };
    const stop = new AbortController();
    const cancelled = await long('cancelled', stop.signal);
    stop.abort();
    await expect(cancelled.result).rejects.toThrow();
    const { requestId } = await until(() => paramsOf(lines(), 'cancelled')[0]);
    expect(requestId).toBe(lines().findLast(({ method }) => method === 'tools/call').id);

    const open = await long('open');
    process.kill(lines()[0].pid, 'SIGKILL');
    const stopped = { isError: true, content: [{ text: 'The mounted server "mcp-servers/everything" has stopped' }] };
    expect(await open.result).toMatchObject(stopped);
    expect(textOf(await call('echo', { message: 'x' }))).toBe('Echo: x');
    expect(logger.lines.join()).toContain('"mcp-servers/everything" was killed by SIGKILL');
    expect(textOf(await client.callTool({ name: 'own' }))).toBe('Still here.');
  });

  test('is listed as it lists itself, and passes resource updates', async () => {
    const command = [process.execPath, EVERYTHING];
    const [direct, app] = await Promise.all([
      officialClient(new StdioClientTransport({ command: command[0], args: [EVERYTHING], stderr: 'ignore' }), LEGACY),
      start({ imports: [mount({ command })] }, { protocolVersion: LEGACY }),
    ]);
    const own = (await direct.listTools()).tools.filter(({ execution }) => execution?.taskSupport !== 'required');
    expect(own.length).toBeGreaterThan(10);
    expect(await app.listTools()).toEqual(expect.arrayContaining(own.map(({ execution, ...tool }) => tool)));
    expect(await app.request('prompts/list')).toEqual(await direct.listPrompts());
    expect(await app.request('resources/list')).toEqual(await direct.listResources());
    expect(await app.request('resources/templates/list')).toEqual(await direct.listResourceTemplates());

    const uri = 'demo://resource/dynamic/text/1';
    await app.request('resources/subscribe', { uri });
    await app.callTool('toggle-subscriber-updates');
    expect(await until(() => paramsOf(app.notifications, 'resources/updated')[0])).toEqual({ uri });
  });

  test('reaches an ACP agent', async () => {
    const imports = [mount({ command: [process.execPath, EVERYTHING], prefix: 'ev_' })];
    const chain = await createTestChain(moduleOf({ imports }), {
      logger: memoryLogger(),
      agent: async (agent) => agent.say(textOf(await agent.callTool('ev_echo', { message: agent.text }))),
    });
    onTestFinished(() => chain.close());
    expect((await chain.prompt('hello')).text).toBe('Echo: hello');
  });
});

describe('a command', () => {
  test('ends with all that it started when the app closes', async () => {
    const app = await start({ imports: [mount({ command: OLD })] });
    const pids = JSON.parse(textOf(await app.callTool('pids')));
    expect(pids.map(isRunning)).toEqual([true, true]);
    await app.close();
    await until(() => !pids.some(isRunning));
  });

  test('gets its own `env`, and none of our secrets', async () => {
    vi.stubEnv('OUR_SECRET', 'dummy');
    onTestFinished(() => void vi.unstubAllEnvs());
    const app = await start({ imports: [mount({ command: { command: OLD[0], args: [OLD[1]], env: { ITS: '1' } } })] });
    const env = JSON.parse(textOf(await app.callTool('env')));
    expect([env.ITS, env.PATH, env.OUR_SECRET]).toEqual(['1', process.env.PATH, undefined]);
  });

  test('that exits on the 2026 greeting is started again in the older era', async () => {
    const app = await start({ imports: [mount({ command: [...OLD, 'strict'] })] });
    expect(await app.listTools()).toHaveLength(3);
  });

  test('fails a call whose reply is over the limit, and serves the next', async () => {
    const app = await start({ imports: [mount({ command: OLD })] }, { limits: { messageBytes: 50_000 } });
    await expect(app.callTool('huge')).rejects.toThrow('limits.messageBytes');
    expect(await app.callTool('env')).not.toHaveProperty('isError');
  });

  test('that cannot start fails the start, and says why', async () => {
    await expect(start({ imports: [mount({ command: 'ferrule-no-such-program' })] })).rejects.toThrow(
      /"ferrule-no-such-program" did not start: .*was not found/,
    );
    const exits = [process.execPath, '-e', 'process.exit(3)'];
    await expect(start({ imports: [mount({ command: exits })] })).rejects.toThrow('exited with code 3');
  });

  test('of the 2026 era asks through us', async () => {
    const imports = [mount({ command: commandToRun('test/support/fixtures/notes-main.ts') })];
    const app = await start({ imports }, { protocolVersion: MODERN, confirm: true });
    expect(textOf(await app.callTool('remove', { id: 'a' }))).toBe('Deleted.');
    expect(app.questions).toHaveLength(1);
  });
});

test('the official client is not loaded until a mount starts', () => {
  const hook = `data:text/javascript,export const resolve = (name, context, next) => {
    if (name.startsWith('@modelcontextprotocol/')) throw new Error('loaded ' + name);
    return next(name, context);
  }`;
  const script = `
    (await import('node:module')).register(${JSON.stringify(hook)});
    const { createServer, Module, mount } = await import('ferrule');
    class App {}
    Module({ imports: [mount({ command: 'unused' })] })(App);
    const server = createServer(App);
    console.log('booted');
    await server.listen({ port: 0 }).catch(({ message }) => console.log(message));`;
  expect(String(execFileSync(process.execPath, ['--input-type=module', '-e', script]))).toMatch(
    /^booted\nloaded @modelcontextprotocol\/client/,
  );
});
