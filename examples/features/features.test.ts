import { readdirSync, readFileSync } from 'node:fs';
import { IsInt } from 'class-validator';
import { type Context, Discovery, NoInput, Resource, Service, Tool } from 'ferrule';
import { describe, expect, test, vi } from 'vitest';
import { V1 } from '../../test/support/acp-messages.js';
import { start, toolNames } from '../../test/support/apps.js';
import { commandToRun } from '../../test/support/commands.js';
import { folderWith } from '../../test/support/folders.js';
import { memoryLogger } from '../../test/support/logger.js';
import { host } from '../../test/support/loopback.js';
import { envelope, ERAS, LEGACY, textOf } from '../../test/support/mcp-messages.js';
import { inCheckout } from '../../test/support/paths.js';
import { callOverAcp, withRawAgent } from '../../test/support/raw-acp.js';
import { gate, until } from '../../test/support/waiting.js';
import { shop } from './fixtures/shop.js';
import { Cached, Every, Retry, workspaceScripts } from './index.js';
import { Transaction, Transactions } from './transaction.js';

const workspace = (scripts: object) => folderWith({ 'package.json': JSON.stringify({ scripts }) });
const echoingApi = () => host((request, response) => response.end(JSON.stringify(request.url)));

async function overMcp(protocolVersion: string, folder: string, options = {}) {
  const app = await start(shop(await echoingApi(), folder), { protocolVersion, confirm: true, ...options });
  const call = async (name: string, args = {}) => textOf(await app.callTool(name, args));
  return { call, names: () => toolNames(app), asked: () => app.questions.length };
}

async function behindWrap(folder: string) {
  let asked = 0;
  const api = await echoingApi();
  const { agent, newSession } = await withRawAgent(V1, {
    around: (command) => commandToRun('examples/features/fixtures/wrapped-shop.ts', api, ...command),
    permissions: () => ++asked > 0,
  });
  async function inSession(id: string, cwd: string) {
    const [{ serverId }] = (await newSession(id, cwd)).servers;
    async function send(method: string, params = {}) {
      const message = { method, params: { ...params, _meta: envelope() } };
      const { result, error } = (await callOverAcp(agent, serverId, '', message)).result;
      if (error) throw new Error(error.message);
      return result;
    }
    return {
      call: async (name: string, args = {}) => textOf(await send('tools/call', { name, arguments: args })),
      names: async () => (await send('tools/list')).tools.map(({ name }: any) => name),
    };
  }
  return { ...(await inSession('first', folder)), inSession, asked: () => asked };
}

describe.each([...ERAS, 'wrap'])('under %s', (way) => {
  const open = (folder = workspace({})) => (way === 'wrap' ? behindWrap(folder) : overMcp(way, folder));

  test('@Roles hides a tool from a caller without the role', async () => {
    const { call, names } = await open();
    expect(await names()).toEqual(['crm_find', 'billing_find', 'price', 'order', 'sweeps']);
    await expect(call('refund')).rejects.toThrow('Tool not found: refund');
  });

  test('@Cached runs a method once for each input', async () => {
    const { call } = await open();
    const prices = [];
    for (const name of ['tea', 'jam', 'tea']) prices.push(await call('price', { name }));
    expect(prices).toEqual(['tea, priced 1', 'jam, priced 2', 'tea, priced 1']);
  });

  test('@Retry tries again, without asking or charging again', async () => {
    const { call, asked } = await open();
    expect([await call('order'), asked()]).toEqual(['Charge 1, try 3', 1]);
  });

  test('@Every runs a method again and again', async () => {
    const { call } = await open();
    expect(await until(async () => Number(await call('sweeps')) >= 3)).toBe(true);
  });

  test("a session has a tool for each of its workspace's scripts", async () => {
    const { call, names } = await open(workspace({ 'say:hi': 'echo hi', build: 'exit 1' }));
    expect((await names()).slice(-2)).toEqual(['npm_say--hi', 'npm_build']);
    expect(await call('npm_say--hi')).toBe('hi\n');
  });

  test('each importer of http(url) calls its own URL', async () => {
    const { call } = await open();
    expect(await call('crm_find', { name: 'a/b' })).toBe('/crm/people/a%2Fb');
    expect(await call('billing_find', { name: 'Ada' })).toBe('/billing/people/Ada');
    expect(await call('crm_find', { name: '..' })).toBe('A name cannot be empty or dots');
  });
});

test.each(ERAS)('@Roles lets in a caller with the role, and no other, in %s', async (era) => {
  const as = (role: string) => overMcp(era, workspace({}), { auth: { claims: { role } } });
  expect(await (await as('admin')).call('refund')).toBe('Refunded.');
  await expect((await as('clerk')).call('refund')).rejects.toThrow('Tool not found');
});

test('two sessions behind wrap see only their own scripts', async () => {
  const first = await behindWrap(workspace({ one: 'echo 1' }));
  const second = await first.inSession('second', workspace({ two: 'echo 2' }));
  expect([(await first.names()).at(-1), (await second.names()).at(-1)]).toEqual(['npm_one', 'npm_two']);
  await expect(second.call('npm_one')).rejects.toThrow('Tool not found');
});

test.each([
  ['a byte order mark', '\uFEFF{"scripts":{"a":"b","gone":null}}', ['npm_a'], []],
  ['no scripts', '{}', [], []],
  ['no file', undefined, [], []],
  ['a trailing comma', '{"scripts":{"a":"b",}}', [], [expect.stringMatching(/package.json: SyntaxError/)]],
])('a workspace with %s', async (_what, text, names, lines) => {
  const logger = memoryLogger();
  const folder = folderWith(text === undefined ? {} : { 'package.json': text });
  const app = await start(workspaceScripts(folder), { logger, protocolVersion: LEGACY });
  expect([await toolNames(app), logger.lines]).toEqual([names, lines]);
});

test('@Cached forgets a result when its time is up, and never keeps a failure', async () => {
  @Service()
  class Clock {
    runs = 0;
    @Tool() @Cached(1000) tick() {
      if (++this.runs === 1) throw new Error('Not wound');
      return String(this.runs);
    }
  }
  const app = await start([Clock]);
  const now = vi.spyOn(Date, 'now');
  const at = async (ms: number) => (now.mockReturnValue(ms), textOf(await app.callTool('tick')));
  expect([await at(0), await at(0), await at(999), await at(1000)]).toEqual(['Not wound', '2', '2', '3']);
});

test('@Retry gives up after its last try, with that error', async () => {
  @Service()
  class Broken {
    runs = 0;
    @Tool() @Retry({ times: 2, waitMs: 0 }) fail() {
      throw new Error(`Failure ${++this.runs}`);
    }
  }
  expect(textOf(await (await start([Broken])).callTool('fail'))).toBe('Failure 3');
});

test('a job that fails is logged and runs again, and the app waits for one that is running as it closes', async () => {
  const [events, began, mayEnd] = [[] as string[], gate(), gate()];
  @Service()
  class Jobs {
    @Every(1) async work() {
      if (events.push('run') === 1) throw new Error('Not yet');
      began.open();
      await mayEnd;
      events.push('done');
    }
  }
  const logger = memoryLogger();
  const app = await start([Jobs], { logger });
  await began;
  const closed = app.close().then(() => events.push('closed'));
  mayEnd.open();
  await closed;
  expect([events, logger.lines]).toEqual([['run', 'run', 'done', 'closed'], ['The job work failed']]);
});

test('each feature imports only the public entry point and Node', () => {
  const folder = inCheckout('examples/features');
  const sources = readdirSync(folder).filter((name) => /(?<!test|index)\.ts$/.test(name));
  const imported = sources.flatMap((name) => readFileSync(`${folder}/${name}`, 'utf8').match(/(?<= from ')[^']+/g)!);
  expect(new Set(imported.filter((name) => !name.startsWith('node:')))).toEqual(new Set(['ferrule']));
});

describe.each(ERAS)('a transaction in %s', (protocolVersion) => {
  class Receipt {
    @IsInt() id!: number;
  }

  async function bank() {
    const [paid, began, ended] = [[] as string[], gate(), gate()];
    @Service({ scope: 'request' })
    class Writes extends Transaction {
      readonly rows: string[] = [];
      commit = async () => void paid.push(...this.rows.splice(0));
      rollBack = async () => (this.rows.splice(0), ended.open());
    }
    @Service({ scope: 'request' })
    class Payments {
      constructor(
        readonly writes: Writes,
        readonly discovery: Discovery,
      ) {}

      @Tool({ output: Receipt }) pay() {
        return { id: this.writes.rows.push('pay') };
      }
      @Tool({ output: Receipt }) badOutput() {
        return { id: `no. ${this.writes.rows.push('badOutput')}` };
      }
      @Tool({ timeoutMs: 1 }) late() {
        this.writes.rows.push('late');
        return gate();
      }
      @Tool() cancelled(_: NoInput, { signal }: Context) {
        this.writes.rows.push('cancelled');
        began.open();
        return new Promise((resolve) => signal.addEventListener('abort', () => resolve('Paid anyway')));
      }
      @Tool() async failsAfterNested(_: NoInput, ctx: Context) {
        await this.discovery.callTool('pay', {}, ctx);
        throw new Error('No stock');
      }
      @Resource('bank://settle') async settle(_: NoInput, ctx: Context) {
        for (const name of ['badOutput', 'pay']) await this.discovery.callTool(name, {}, ctx);
        return 'Settled';
      }
      @Tool() async catchesItsQuestion(_: NoInput, ctx: Context) {
        this.writes.rows.push('asked');
        return String(await ctx.confirm('Pay?').catch(() => 'caught'));
      }
      @Tool({ questions: 'wait' }) async waits(_: NoInput, ctx: Context) {
        this.writes.rows.push('waited');
        return String(await ctx.confirm('Pay?'));
      }
    }
    const providers = [Payments, { provide: Transaction, useExisting: Writes }];
    const app = await start({ imports: [Transactions], providers }, { protocolVersion, confirm: true });
    return { app, paid, began, ended };
  }

  test.each([
    ['pay', ['pay']],
    ['catchesItsQuestion', ['asked']],
    ['waits', ['waited']],
  ])('commits %s once', async (name, rows) => {
    const { app, paid } = await bank();
    expect([(await app.callTool(name)).isError, paid]).toEqual([undefined, rows]);
  });

  test.each(['badOutput', 'late', 'failsAfterNested'])(
    'rolls %s back, since the caller is told of failure',
    async (name) => {
      const { app, paid, ended } = await bank();
      expect([(await app.callTool(name)).isError, await ended, paid]).toEqual([true, undefined, []]);
    },
  );

  test('takes each call by itself, where something other than a tool makes them', async () => {
    const { app, paid } = await bank();
    await app.readResource('bank://settle');
    expect(paid).toEqual(['pay']);
  });

  test('rolls a cancelled call back', async () => {
    const { app, paid, began, ended } = await bank();
    const controller = new AbortController();
    void began.then(() => controller.abort());
    await expect(app.callTool('cancelled', {}, controller)).rejects.toThrow();
    await ended;
    expect(paid).toEqual([]);
  });
});
