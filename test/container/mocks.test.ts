import { Service, Tool } from 'ferrule';
import { expect, test, vi } from 'vitest';
import { start } from '../support/apps.js';
import { bootErrorOf } from '../support/boot.js';
import { textOf } from '../support/mcp-messages.js';
import { Mailer } from './fixtures/mailer.js';

vi.mock('./fixtures/mailer.js');

@Service()
class Letters {
  constructor(private readonly mailer: Mailer) {}

  @Tool() write() {
    return this.mailer.send('Ada');
  }
}

test('a service that vi.mock has replaced is missing, and the error points to the recipe', async () => {
  const { message } = await bootErrorOf(() => start([Letters]));
  expect(message).toMatch(/needs Mailer.*vi\.mock.*"Mocks" in docs\/testing\.md/);
});

test('the recipe provides the mock', async () => {
  const mailer = vi.mocked(new Mailer());
  mailer.send.mockReturnValue('Sent');
  const app = await start([Letters], { providers: [{ provide: Mailer, useValue: mailer }] });
  expect([textOf(await app.callTool('write')), mailer.send.mock.calls]).toEqual(['Sent', [['Ada']]]);
});
