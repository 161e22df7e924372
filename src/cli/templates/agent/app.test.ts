import { connect, createAgent } from 'ferrule';
import { expect, onTestFinished, test } from 'vitest';
import AppModule from './app.js';

test('counts the turns of a session', async () => {
  const client = await connect(createAgent(AppModule));
  onTestFinished(() => client.close());
  const session = await client.newSession();
  expect(await session.prompt('Hello').text()).toBe('Turn 1. You said: Hello');
  expect(await session.prompt('Again').text()).toBe('Turn 2. You said: Again');
});
