import { createTestApp } from 'ferrule/testing';
import { expect, onTestFinished, test } from 'vitest';
import AppModule, { Greeter } from './app.js';

test('greets, and remembers whom', () => {
  const greeter = new Greeter();
  expect(greeter.greet({ name: 'Ada' })).toBe('Hello, Ada!');
  expect(greeter.guests()).toEqual(['Ada']);
});

test('tells a client that the name is missing', async () => {
  const app = await createTestApp(AppModule);
  onTestFinished(() => app.close());
  expect(await app.callTool('greet', {})).toMatchObject({ isError: true });
});
