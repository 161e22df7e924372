import { expect, onTestFinished, test } from 'vitest';
import { startTrackers } from '../support/trackers.js';
import { redisServer } from './redis-server.js';

test('two replicas of the tracker example share issues, a task and a confirmation', async () => {
  const redis = await redisServer();
  onTestFinished(() => redis.remove());
  const { urls, asAlice } = await startTrackers(2, { REDIS_URL: redis.url, SECRET: 'x'.repeat(32) });
  const [one, other] = urls as [string, string];
  const { id } = (await asAlice(one, 'tools/call', { name: 'file', arguments: { title: 'First' } })).structuredContent;

  const { taskId } = await asAlice(other, 'tools/call', { name: 'report' });
  await expect
    .poll(async () => (await asAlice(one, 'tasks/get', { taskId })).result?.structuredContent, { timeout: 60_000 })
    .toEqual({ authors: [{ author: 'alice', open: 1, closed: 0 }] });

  const remove = { name: 'remove', arguments: { id } };
  const { requestState, inputRequests } = await asAlice(one, 'tools/call', remove);
  const inputResponses = { [Object.keys(inputRequests)[0]!]: { action: 'accept', content: { confirm: true } } };
  const { content } = await asAlice(other, 'tools/call', { ...remove, requestState, inputResponses });
  expect(content[0].text).toBe('Deleted.');
  expect((await asAlice(one, 'tools/call', { name: 'search' })).structuredContent.total).toBe(0);
});
