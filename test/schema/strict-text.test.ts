import { IsInt } from 'class-validator';
import { Module, Prompt, Resource, Service, Tool } from 'ferrule';
import { createTestApp } from 'ferrule/testing';
import { expect, onTestFinished, test } from 'vitest';

class Page {
  @IsInt() page!: number;
}

@Service()
class Book {
  @Tool()
  @Prompt()
  @Resource('book://{page}')
  next({ page }: Page) {
    return `page ${page + 1}`;
  }
}

@Module({ providers: [Book] })
class AppModule {}

test('strictInput still reads numbers where only text can be sent', async () => {
  const app = await createTestApp(AppModule, { strictInput: true });
  onTestFinished(() => app.close());
  expect(await app.callTool('next', { page: '2' })).toMatchObject({ isError: true });
  expect(await app.getPrompt('next', { page: '2' })).toMatchObject({ messages: [{ content: { text: 'page 3' } }] });
  expect(await app.readResource('book://2')).toMatchObject({ contents: [{ text: 'page 3' }] });
});
