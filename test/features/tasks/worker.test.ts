import { Catalog, Service, Tool } from 'ferrule';
import { expect, test } from 'vitest';
import { MemoryBackend } from '../../../src/backend/memory-backend.js';
import { listen } from '../../support/apps.js';
import { TAKES_TASKS, TASKS, textOf } from '../../support/mcp-messages.js';
import { modern } from '../../support/raw-http.js';
import { until } from '../../support/waiting.js';

test('the worker starts at the first task tool, and the extension is declared before', async () => {
  let workers = 0;
  const memory = new MemoryBackend();
  const backend = {
    isShared: false,
    async open(user: any) {
      const store = await memory.open(user);
      return { ...store, work: (run: any) => (workers++, store.work(run)) };
    },
  };
  @Service()
  class Admin {
    constructor(readonly catalog: Catalog) {
      catalog.disable('old');
    }
    @Tool() old() {}
    @Tool() grow() {
      for (const name of ['long', 'longer'])
        this.catalog.add({ kind: 'tool', name, task: 'required', handler: () => 'Done' });
    }
  }
  const { url } = await listen([Admin], { backend });
  const result = async (method: string, params = {}) =>
    (await modern(url, method, { ...params, _meta: TAKES_TASKS })).reply.result;
  expect([(await result('server/discover')).capabilities.extensions, workers]).toEqual([TASKS, 0]);

  await result('tools/call', { name: 'grow' });
  expect(workers).toBe(1);
  const { taskId } = await result('tools/call', { name: 'long' });
  expect([textOf(await until(async () => (await result('tasks/get', { taskId })).result)), workers]).toEqual([
    'Done',
    1,
  ]);
});
