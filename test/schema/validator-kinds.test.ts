import { IsString, MinLength, registerDecorator, Validate, ValidatorConstraint } from 'class-validator';
import { Module, Service, Tool } from 'ferrule';
import { createTestApp } from 'ferrule/testing';
import { expect, onTestFinished, test } from 'vitest';

@Service()
class Names {
  readonly taken = 'taken';
}

// This is also the name of the classes that class-validator makes for its own rules.
@ValidatorConstraint({ name: 'isFree' })
class CustomConstraint {
  constructor(private readonly names: Names) {}

  validate(name: string) {
    return name !== this.names.taken;
  }
}

const Rule = (name: string | undefined, validator: any) => (target: object, propertyName: string) =>
  registerDecorator({ name, target: target.constructor, propertyName, validator });

test.each([
  ['a class under @Validate', Validate(CustomConstraint)],
  ['a class under registerDecorator', Rule('isFree', CustomConstraint)],
  ['a plain object', Rule('isFree', { validate: (name: string) => name !== 'taken' })],
  ['a plain object without a name', Rule(undefined, { validate: (name: string) => name !== 'taken' })],
])('%s runs beside a built-in rule, which is still translated', async (_, IsFree) => {
  class Input {
    @IsString() @MinLength(2) @IsFree name!: string;
  }
  class Probe {
    @Tool({ description: 'Takes a name' })
    probe({ name }: Input) {
      return name;
    }
  }
  @Module({ providers: [Probe] })
  class App {}
  const app = await createTestApp(App);
  onTestFinished(() => app.close());

  expect((await app.listTools())[0]!.inputSchema.properties).toMatchObject({ name: { minLength: 2 } });
  expect(await app.callTool('probe', { name: 'free' })).toMatchObject({ content: [{ text: 'free' }] });
  expect(await app.callTool('probe', { name: 'taken' })).toMatchObject({ isError: true });
});
