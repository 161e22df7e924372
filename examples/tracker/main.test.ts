import { expect, test } from 'vitest';
import { bearer } from '../../test/support/mcp-messages.js';
import { modern } from '../../test/support/raw-http.js';
import { startTrackers } from '../../test/support/trackers.js';

test('the tracker example runs as its page says, with a real issuer and a task', async () => {
  const { urls, sign, asAlice } = await startTrackers(1);
  const url = urls[0]!;
  const file = { name: 'file', arguments: { title: 'First' } };
  expect((await modern(url, 'tools/call', file)).status).toBe(401);
  expect((await modern(url, 'tools/call', file, bearer(await sign({ scope: 'issues:read' })))).status).toBe(403);
  await asAlice(url, 'tools/call', file);
  const { taskId } = await asAlice(url, 'tools/call', { name: 'report' });
  await expect
    .poll(async () => (await asAlice(url, 'tasks/get', { taskId })).result?.structuredContent, { timeout: 20_000 })
    .toEqual({ authors: [{ author: 'alice', open: 1, closed: 0 }] });
});
