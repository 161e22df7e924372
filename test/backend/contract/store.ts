import type { Backend, Limits } from 'ferrule';
import { expect, it, onTestFinished } from 'vitest';
import { DEFAULT_LIMITS } from '../../../src/common/limits.js';
import { stderrLogger } from '../../../src/common/log.js';
import { deferred } from '../../../src/util/awaitable.js';
import { eventually } from '../../support/waiting.js';

const HOUR = 3_600_000;

/** Opens a backend as a replica of the workshop would, until the test ends. */
export async function openStore(backend: Backend, limits: Partial<Limits> = {}) {
  const heard: string[] = [];
  const store = await backend.open({
    name: 'workshop',
    limits: { ...DEFAULT_LIMITS, ...limits },
    logger: stderrLogger,
    onMessage: (text) => heard.push(text),
    onReconnect: () => undefined,
  });
  onTestFinished(() => store.close());
  return { store, heard };
}

export function storeContract(fresh: () => Backend): void {
  it('keeps fields as they were given, by kind and id', async () => {
    const { store } = await openStore(fresh());
    const fields = { a: '', 'step:é 🔧': '"]] return 0 --\r\n', c: '007' };
    await store.create('tasks', '1', fields, HOUR);
    expect(await store.read('tasks', '1')).toEqual(fields);
    expect(await store.read('tasks', '1', ['a', 'none'])).toEqual({ a: '' });
    expect(await store.read('sessions', '1')).toBeUndefined();
    expect(await store.update('tasks', '1', { a: null, d: 'new' }, HOUR)).toBe(true);
    expect(await store.read('tasks', '1', ['a', 'c', 'd'])).toEqual({ c: '007', d: 'new' });
    await store.delete('tasks', '1');
    expect(await store.update('tasks', '1', { a: 'back' }, HOUR)).toBe(false);
    expect(await store.read('tasks', '1')).toBeUndefined();
  });

  it('lets one of two rival changes through, whole', async () => {
    const backend = fresh();
    const rivals = [await openStore(backend), await openStore(backend)];
    await rivals[0]!.store.create('tasks', '1', { state: 'free' }, HOUR);
    const won = await Promise.all(
      rivals.map(({ store }, at) =>
        store.update('tasks', '1', { [`by${at}`]: '', state: `${at}` }, HOUR, { state: 'free' }),
      ),
    );
    expect(won.toSorted()).toEqual([false, true]);
    const winner = won.indexOf(true);
    expect(await rivals[1]!.store.read('tasks', '1')).toEqual({ state: `${winner}`, [`by${winner}`]: '' });
  });

  it('refuses a record past the limit, until another is deleted or expires', async () => {
    const { store } = await openStore(fresh(), { tasks: 1 });
    await store.create('tasks', '1', { a: '' }, HOUR);
    await expect(store.create('tasks', '2', { a: '' }, HOUR)).rejects.toThrow('limits.tasks is 1');
    await store.create('sessions', '2', { a: '' }, HOUR);
    await store.delete('tasks', '1');
    await store.create('tasks', '2', { a: '' }, HOUR);
    await store.update('tasks', '2', {}, 1);
    await eventually(async () => expect(await store.read('tasks', '2')).toBeUndefined());
    await store.create('tasks', '3', { a: '' }, HOUR);
  });

  it('tells the others in order, and not the sender', async () => {
    const backend = fresh();
    const [a, b] = [await openStore(backend), await openStore(backend)];
    const texts = Array.from({ length: 50 }, (_, at) => `message ${at}`);
    await Promise.all(texts.map((text) => a.store.publish(text)));
    await b.store.publish('reply');
    await eventually(() => expect([a.heard, b.heard]).toEqual([['reply'], texts]));
  });

  it('runs a job once, within the limit, and again if it fails', async () => {
    const { store } = await openStore(fresh(), { tasksRunning: 1 });
    const [log, gate] = [[] as string[], deferred()];
    await store.enqueue('slow');
    await store.enqueue('slow');
    await store.work(async (job) => {
      log.push(job);
      await gate.promise;
      if (log.join() === 'slow,end,flaky') throw new Error('not yet');
      log.push('end');
    });
    await eventually(() => expect(log).toEqual(['slow']));
    await store.enqueue('slow');
    await store.enqueue('flaky');
    gate.resolve();
    await eventually(() => expect(log).toEqual(['slow', 'end', 'flaky', 'flaky', 'end']));
  });
}
