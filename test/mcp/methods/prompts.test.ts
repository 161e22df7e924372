import { IsBoolean, IsOptional, IsString } from 'class-validator';
import { Prompt, Service } from 'ferrule';
import { expect, test } from 'vitest';
import { start } from '../../support/apps.js';

test('a blank argument of a prompt is absent, unless it is required', async () => {
  class Form {
    @IsString() topic!: string;
    @IsOptional() @IsBoolean() brief?: boolean;
    @IsString() tone: string = 'plain';
  }
  @Service()
  class Subject {
    @Prompt() write(form: Form) {
      return JSON.stringify(form);
    }
  }
  const { messages } = await (await start([Subject])).getPrompt('write', { topic: '', brief: '', tone: '' });
  expect(JSON.parse((messages[0]!.content as any).text)).toEqual({ topic: '', tone: 'plain' });
});
