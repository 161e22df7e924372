import { createTestApp } from 'ferrule/testing';
import { expect, onTestFinished, test } from 'vitest';
import AppModule, { Kanban } from './app.js';

test('moves a card to the end of a column', () => {
  const { structuredContent } = new Kanban().move({ id: 1, column: 'done' });
  expect(structuredContent.cards.at(-1)).toMatchObject({ id: 1, column: 'done' });
});

test('serves the view that the tool names', async () => {
  const app = await createTestApp(AppModule);
  onTestFinished(() => app.close());
  const tool = (await app.listTools()).find(({ name }) => name === 'board');
  const { resourceUri } = tool?._meta?.ui as { resourceUri: string };
  expect((await app.readResource(resourceUri)).contents).toMatchObject([{ mimeType: 'text/html;profile=mcp-app' }]);
});
