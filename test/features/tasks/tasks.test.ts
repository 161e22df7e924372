import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { IsString } from 'class-validator';
import {
  Caller,
  Catalog,
  type Context,
  createServer,
  Module,
  type Next,
  NoInput,
  OnRequest,
  OnStop,
  type Params,
  Service,
  Tool,
} from 'ferrule';
import { createTestApp } from 'ferrule/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Bench, WorkshopModule } from '../../support/fixtures/workshop.js';
import { ACCEPT, TASKS, textOf } from '../../support/mcp-messages.js';
import { openWorkshop } from '../../support/open-workshop.js';
import { eventually } from '../../support/waiting.js';
import { openSessionClient, resultOf, taskClient } from '../../support/workshop-clients.js';

async function begin(options = {}) {
  const workshop = await openWorkshop('a', { secret: undefined, ...options });
  return { ...workshop, ann: taskClient(workshop.url) };
}

async function testApp(providers: any[], options = {}) {
  @Module({ providers })
  class TestModule {}
  const app = await createTestApp(TestModule, { tasks: true, ...options });
  onTestFinished(() => app.close());
  return app;
}

it('serves the official client, questions and all', async () => {
  const { url } = await begin();
  const tasks = new TasksClientExtension();
  const client = new Client(
    { name: 'official', version: '1' },
    { capabilities: { elicitation: {} }, extensions: [tasks], versionNegotiation: { mode: 'auto' } },
  );
  const requestInit = { headers: { authorization: 'Bearer ann' } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  onTestFinished(() => client.close());
  expect(client.getServerCapabilities()?.extensions).toEqual(TASKS);

  const { task } = (await tasks.callTool({ name: 'paint', arguments: {} })) as any;
  const onUpdate = ({ status }: any) =>
    status === 'input_required' ? tasks.update(task.taskId, { walls: ACCEPT, doors: ACCEPT } as any) : undefined;
  const ended: any = await tasks.waitFor(task.taskId, { pollIntervalMs: 10, onUpdate });
  expect(textOf(ended.result)).toBe('true,true mixed on a');
});

describe('a client without the extension', () => {
  const refusal = { code: -32021, data: { requiredCapabilities: { extensions: TASKS } } };

  it('gets an ordinary call where the task is optional, and -32021 elsewhere', async () => {
    const { url, ann } = await begin();
    const [plain, old] = [taskClient(url, 'ann', {}), await openSessionClient(url)];
    expect(textOf(await plain.call('echo'))).toBe('job');
    expect(textOf(await resultOf(old.call(url, 'echo')))).toBe('job');
    await expect(plain.call('build')).rejects.toMatchObject({ ...refusal, status: 400 });
    await expect(resultOf(old.call(url, 'build'))).rejects.toMatchObject({ ...refusal, status: 200 });
    const id = await ann.start('echo');
    await expect(plain.get(id)).rejects.toMatchObject(refusal);
    await expect(plain.request('subscriptions/listen', { notifications: { taskIds: [id] } })).rejects.toMatchObject(
      refusal,
    );
  });

  it('is one of 2025, whatever it declares', async () => {
    const app = await createTestApp(WorkshopModule, { tasks: true, protocolVersion: '2025-11-25' });
    onTestFinished(() => app.close());
    await expect(app.callTool('build')).rejects.toMatchObject(refusal);
  });
});

it('is not offered by a server without task tools', async () => {
  @Service()
  class Plain {
    @Tool() now() {
      return 'now';
    }
  }
  const app = await testApp([Plain]);
  expect((await app.request('server/discover')).capabilities).not.toHaveProperty('extensions');
  await expect(app.request('tasks/get', { taskId: 'x' })).rejects.toMatchObject({ code: -32601 });
});

it("asks guards' and interceptors' questions first, and the method's inside the task", async () => {
  const { ann } = await begin();
  let reply = await ann.call('guarded');
  for (const key of ['door', 'censor']) {
    expect([reply.resultType, ...Object.keys(reply.inputRequests)]).toEqual(['input_required', key]);
    reply = await ann.call('guarded', {}, { requestState: reply.requestState, inputResponses: { [key]: ACCEPT } });
  }
  // The interceptor's catch does not stand in for the task.
  expect(reply.resultType).toBe('task');
  expect(Object.keys((await ann.reach(reply.taskId, 'input_required')).inputRequests)).toEqual(['tell']);
  await ann.answer(reply.taskId, { tell: ACCEPT });
  expect(textOf((await ann.reach(reply.taskId, 'completed')).result)).toBe('the ***');
});

it('makes no task of invalid input, or where an interceptor answers', async () => {
  const { ann } = await begin();
  expect(await ann.call('build', { what: {} })).toMatchObject({ resultType: 'complete', isError: true });
  const app = await createTestApp(WorkshopModule, { tasks: true, confirm: (message) => message === 'Come in?' });
  onTestFinished(() => app.close());
  expect(textOf(await app.callTool('guarded'))).toBe('not run');
});

it('never uses one key for two questions', async () => {
  const { ann } = await begin();
  const id = await ann.start('nag');
  await ann.reach(id, { inputRequests: { sure: {} } });
  await ann.answer(id, { sure: ACCEPT });
  const again = await ann.reach(id, 'input_required');
  const [key] = Object.keys(again.inputRequests);
  expect(key).not.toBe('sure');
  await ann.answer(id, { sure: ACCEPT });
  expect(await ann.get(id)).toEqual(again);
  await ann.answer(id, { [key!]: { action: 'decline' } });
  expect(textOf((await ann.reach(id, 'completed')).result)).toBe('false');
});

it('fails a task whose client cannot be asked', async () => {
  const ann = taskClient((await begin()).url, 'ann', { extensions: TASKS });
  expect((await ann.reach(await ann.start('paint'), 'failed')).error.code).toBe(-32021);
});

it("completes with a tool's failure, and fails with a protocol error", async () => {
  const { ann } = await begin();
  const outcome = async (status: string, name: string, what?: string) =>
    ann.reach(await ann.start(name, { what }), status);
  expect((await outcome('completed', 'fail')).result).toMatchObject({ isError: true, content: [{ text: 'Snapped' }] });
  expect(textOf((await outcome('completed', 'hurried')).result)).toBe('hurried timed out after 10 ms');
  expect(await outcome('failed', 'fail', 'protocol')).toMatchObject({
    statusMessage: 'Broken',
    error: { code: -32050, message: 'Broken', data: { part: 7 } },
  });
});

it('masks errors as a call does', async () => {
  const { ann } = await begin({ maskErrors: true });
  expect(textOf((await ann.reach(await ann.start('fail'), 'completed')).result)).toBe('Internal error');
});

it("runs as its caller, and needs the tool's scopes to be read", async () => {
  const { url, ann } = await begin();
  await expect(ann.call('scoped')).rejects.toMatchObject({ status: 403 });
  const builder = taskClient(url, 'ann.build');
  const id = await builder.start('scoped');
  expect(textOf((await builder.reach(id, 'completed')).result)).toBe('ann with scoped');
  await expect(ann.get(id)).rejects.toMatchObject({ status: 403, data: { scopes: ['build'] } });
});

it('leaves an ended task as it is when it is cancelled or answered', async () => {
  const { ann } = await begin();
  const ended = await ann.reach(await ann.start('echo'), 'completed');
  await ann.cancel(ended.taskId);
  await ann.answer(ended.taskId, { any: ACCEPT });
  expect(await ann.get(ended.taskId)).toEqual(ended);
});

it('refuses new tasks while those in memory fill queuedBytes', async () => {
  const { ann } = await begin({ limits: { queuedBytes: 50_000 } });
  const id = await ann.start('build', { what: 'x'.repeat(40_000) });
  await expect(ann.start('echo')).rejects.toMatchObject({ status: 503, data: { limit: 'queuedBytes' } });
  await ann.cancel(id);
  await ann.reach(await ann.start('echo'), 'completed');
});

it('lets a running task finish at shutdown', async () => {
  const { ann, bench, server } = await begin({ limits: { shutdownMs: 60_000 } });
  await ann.reach(await ann.start('build'), { statusMessage: 'Cut (1/2)' });
  const closed = server.close();
  await expect(ann.start('echo')).rejects.toMatchObject({ status: 503 });
  bench.gate.resolve();
  await closed;
  expect(bench.done).toEqual(['cut job']);
});

it("shows handlers the task's own result, cut to its output, with request services of its own", async () => {
  const seen: unknown[] = [];
  class Report {
    @IsString() by!: string;
  }
  @Service({ scope: 'request' })
  class Reports {
    constructor(private readonly caller: Caller) {}

    @Tool({ task: 'required', output: Report })
    async report(_: NoInput, ctx: Context) {
      return { by: (await ctx.confirm('Sign?')) && this.caller.auth?.subject, internal: 1 };
    }

    @OnStop() stop() {
      seen.push('stopped');
    }
  }
  @Service()
  class Audit {
    @OnRequest('tools/call')
    async audit(_params: Params<'tools/call'>, _ctx: Context, next: Next<'tools/call'>) {
      const result = await next();
      seen.push(result.structuredContent);
      return result;
    }
  }
  const app = await testApp([Reports, Audit], { auth: { subject: 'ann' }, confirm: true });
  expect((await app.callTool('report')).structuredContent).toEqual({ by: 'ann' });
  expect(seen).toEqual(['stopped', { by: 'ann' }, 'stopped']);
});

it('is followed by the test client where a tool requires it, unless that is turned off', async () => {
  const [usual, without] = [await createTestApp(WorkshopModule), await createTestApp(WorkshopModule, { tasks: false })];
  onTestFinished(() => usual.close());
  onTestFinished(() => without.close());
  await expect(usual.callTool('fail', { what: 'protocol' })).rejects.toMatchObject({ code: -32050 });
  await expect(without.callTool('fail')).rejects.toMatchObject({ code: -32021 });
  const controller = new AbortController();
  const building = usual.callTool('build', {}, { signal: controller.signal });
  await eventually(() => expect(usual.get(Bench).done).toEqual(['cut job']));
  controller.abort(new Error('Enough'));
  await expect(building).rejects.toThrow('Enough');
  await eventually(() => expect(usual.get(Bench).done).toContain('The task was cancelled'));
});

it('runs a tool that was added at run time', async () => {
  @Service()
  class Plugins {
    constructor(readonly catalog: Catalog) {}
  }
  const app = await testApp([Plugins]);
  app.get(Plugins).catalog.add({ kind: 'tool', name: 'late', task: 'required', handler: () => 'ran' });
  expect(textOf(await app.callTool('late'))).toBe('ran');
});

it('refuses an unknown value of the option at boot', () => {
  @Service()
  class Typo {
    @Tool({ task: true as any }) run() {
      return 'ran';
    }
  }
  @Module({ providers: [Typo] })
  class TypoModule {}
  expect(() => createServer(TypoModule)).toThrow("Typo.run: has task true. Give 'optional' or 'required'.");
});
