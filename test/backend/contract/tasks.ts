import type { Backend, Limits } from 'ferrule';
import { expect, it } from 'vitest';
import { ACCEPT, textOf } from '../../support/mcp-messages.js';
import { openWorkshop } from '../../support/open-workshop.js';
import { eventually } from '../../support/waiting.js';
import { taskClient } from '../../support/workshop-clients.js';
import { openStore } from './store.js';

const CUT = { statusMessage: 'Cut (1/2)' };

export function tasksContract(fresh: () => Backend): void {
  /** `a` is started first, and so takes the first task that `begin` starts. */
  async function begin(limits: Partial<Limits> = {}) {
    const backend = fresh();
    const a = await openWorkshop('a', { backend, limits });
    const ann = taskClient(a.url);
    return { backend, a, ann, another: (options = {}) => openWorkshop('b', { backend, limits, ...options }) };
  }

  it('shows progress and then the result, on any replica', async () => {
    const { a, ann, another } = await begin();
    const created = await ann.call('build', { what: 'shelf' });
    expect(created).toMatchObject({ resultType: 'task', status: 'working', ttlMs: 3_600_000, pollIntervalMs: 1000 });
    await ann.reach(created.taskId, CUT);
    const elsewhere = taskClient((await another()).url);
    expect(await elsewhere.get(created.taskId)).toMatchObject({ status: 'working', ...CUT });
    a.bench.gate.resolve();
    const task = await elsewhere.reach(created.taskId, 'completed');
    expect(textOf(task.result)).toBe('shelf cut on a, finished on a');
    expect(task.statusMessage).toBeUndefined();
    expect(Date.parse(task.createdAt) + task.ttlMs).toBe(Date.parse(task.lastUpdatedAt) + 3_600_000);
  });

  it('takes answers a few at a time, ignores others, and repeats no step', async () => {
    const { a, ann, another } = await begin();
    const id = await ann.start('paint');
    expect(Object.keys((await ann.reach(id, 'input_required')).inputRequests)).toEqual(['walls', 'doors']);
    const b = await another();
    await expect(ann.answer(id, { walls: 'yes' })).rejects.toMatchObject({ code: -32602 });
    await taskClient(b.url).answer(id, { walls: ACCEPT, roof: ACCEPT });
    expect(Object.keys((await ann.get(id)).inputRequests)).toEqual(['doors']);
    await ann.answer(id, { walls: { action: 'decline' }, doors: { action: 'decline' } });
    expect(textOf((await ann.reach(id, 'completed')).result)).toBe('true,false mixed on a');
    expect([...a.bench.done, ...b.bench.done]).toEqual(['mix']);
  });

  it('loses neither of two answers that come at once', async () => {
    const { ann, another } = await begin();
    const elsewhere = taskClient((await another()).url);
    const id = await ann.start('paint');
    await ann.reach(id, 'input_required');
    await Promise.all([ann.answer(id, { walls: ACCEPT }), elsewhere.answer(id, { doors: ACCEPT })]);
    expect(textOf((await ann.reach(id, 'completed')).result)).toMatch(/^true,true/);
  });

  it('is cancelled through another replica, and stays cancelled', async () => {
    const { a, ann, another } = await begin();
    const id = await ann.start('build');
    await ann.reach(id, CUT);
    await taskClient((await another()).url).cancel(id);
    await eventually(() => expect(a.bench.done).toEqual(['cut job', 'The task was cancelled']));
    a.bench.gate.resolve();
    await ann.reach(await ann.start('echo'), 'completed');
    expect(await ann.get(id)).toMatchObject({ status: 'cancelled' });
    expect(a.bench.sanded).toBe(false);
  });

  it('is watched from another replica', async () => {
    const { a, ann, another } = await begin();
    const id = await ann.start('build');
    await ann.reach(id, CUT);
    const listen = await taskClient((await another()).url).post('subscriptions/listen', {
      notifications: { taskIds: [id] },
    });
    expect((await listen.next()).params.notifications).toEqual({ taskIds: [id] });
    expect(await listen.next()).toMatchObject({ method: 'notifications/tasks', params: { taskId: id, ...CUT } });
    a.bench.gate.resolve();
    const { _meta, ...told } = (await listen.next()).params;
    expect(told.status).toBe('completed');
    expect(await ann.get(id)).toEqual({ ...told, resultType: 'complete', _meta: expect.anything() });
  });

  it('gives a second user nothing, and lets them change nothing', async () => {
    const { ann, another } = await begin();
    const id = await ann.start('paint');
    const before = await ann.reach(id, 'input_required');
    const bob = taskClient((await another()).url, 'bob');
    const unknown = await bob.get(crypto.randomUUID()).catch((error) => error);
    expect(unknown.code).toBe(-32602);
    for (const attempt of [bob.get, bob.cancel, () => bob.answer(id, { walls: ACCEPT, doors: ACCEPT })])
      await expect(attempt(id)).rejects.toEqual(unknown);
    const listen = await bob.post('subscriptions/listen', { notifications: { taskIds: [id] } });
    expect((await listen.next()).params.notifications).toEqual({});
    expect(await ann.get(id)).toEqual(before);
  });

  it('aborts a task that is silent for taskMs, and forgets it', async () => {
    const { a, ann } = await begin({ taskMs: 1500 });
    const id = await ann.start('build');
    await eventually(() => expect(a.bench.done).toEqual(['cut job', 'The task has expired: limits.taskMs is 1500']));
    await eventually(() => expect(ann.get(id)).rejects.toMatchObject({ code: -32602 }));
  });

  it('queues tasks past tasksRunning, refuses them past tasks, and never runs a cancelled one', async () => {
    const { a, ann } = await begin({ tasksRunning: 1, tasks: 3 });
    const [first, second, third] = [
      await ann.start('build', { what: '1' }),
      await ann.start('build', { what: '2' }),
      await ann.start('build', { what: '3' }),
    ];
    await expect(ann.start('echo')).rejects.toMatchObject({ status: 503, data: { limit: 'tasks', value: 3 } });
    await ann.reach(first, CUT);
    await ann.cancel(second);
    expect(a.bench.done).toEqual(['cut 1']);
    a.bench.gate.resolve();
    await ann.reach(third, 'completed');
    expect(a.bench.done).toEqual(['cut 1', 'cut 3']);
  });

  it('hands a task on at shutdown, with its finished steps', async () => {
    const { a, ann, another } = await begin();
    const id = await ann.start('build');
    await ann.reach(id, CUT);
    const b = await another();
    b.bench.gate.resolve();
    await a.server.close();
    expect(textOf((await taskClient(b.url).reach(id, 'completed')).result)).toBe('job cut on a, finished on b');
    expect(a.bench.done).toEqual(['cut job', 'The task was interrupted: the server is shutting down']);
    expect(b.bench.done).toEqual([]);
  });

  it('fails a task that was made under another secret, and says so', async () => {
    const { a, ann, another } = await begin();
    const id = await ann.start('paint');
    await ann.reach(id, 'input_required');
    await a.server.close();
    const later = taskClient((await another({ secret: 'another '.repeat(4) })).url);
    await later.answer(id, { walls: ACCEPT, doors: ACCEPT });
    expect((await later.reach(id, 'failed')).error.message).toMatch(/another `secret`/);
  });

  it("stores neither the caller's claims nor the arguments in the clear, and only the outcome at the end", async () => {
    const { backend, a } = await begin();
    const { store } = await openStore(backend);
    const ann = taskClient(a.url, 'ann.hush-token');
    const id = await ann.start('build', { what: 'hush-argument' });
    await ann.reach(id, CUT);
    expect(JSON.stringify(await store.read('tasks', id))).not.toMatch(/hush-/);
    await ann.cancel(id);
    const kept = Object.keys((await store.read('tasks', id))!).sort();
    expect(kept).toEqual(['createdAt', 'format', 'owner', 'scopes', 'state', 'updatedAt']);
  });
}
