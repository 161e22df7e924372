import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { Service, ToolError } from 'ferrule';
import { describe, expect, it, vi } from 'vitest';
import { classWith, toolTaking } from './probes.js';

@Service()
class Users {
  names = ['ada'];
}

@v.ValidatorConstraint({ name: 'isKnownUser', async: true })
class KnownUser implements v.ValidatorConstraintInterface {
  constructor(private readonly users: Users) {}

  async validate(name: string) {
    await new Promise(setImmediate);
    if (name === 'outage') throw new ToolError('The directory is down');
    return this.users.names.includes(name);
  }

  defaultMessage() {
    return '$property must name a user';
  }
}

class Invitee {
  @v.IsString() @v.Validate(KnownUser) name!: string;
}

class Invitation {
  @v.ValidateNested({ each: true }) @Type(() => Invitee) people!: Invitee[];
  @v.IsOptional() @v.Min(1) room?: number;
}

const inline = (name: string, validate: (value: any, args?: v.ValidationArguments) => boolean | Promise<boolean>) =>
  v.ValidateBy({ name, validator: { validate } });

describe('a custom validator', () => {
  it('is awaited, gets services, and is named in the description', async () => {
    const tool = await toolTaking(Invitation);
    expect(tool.schema.properties.people.items.properties.name.description).toBe('Must satisfy isKnownUser.');
    expect(await tool.accepts({ people: [{ name: 'ada' }] })).toEqual({ people: [{ name: 'ada' }] });
    expect(await tool.refuses({ people: [{ name: 'ada' }, { name: 'bob' }], room: 0 })).toBe(
      'people[1].name must name a user; room must not be less than 1',
    );
  });

  it("gets its own app's services, though calls overlap", async () => {
    const first = await toolTaking(Invitee);
    const second = await toolTaking(Invitee, { providers: [{ provide: Users, useValue: { names: ['bob'] } }] });
    const outcomes = await Promise.all([first.call({ name: 'bob' }), second.call({ name: 'bob' })]);
    expect(outcomes.map(({ refusal }) => refusal)).toEqual(['Invalid input: name must name a user', undefined]);
  });

  it('may live for one request', async () => {
    @Service({ scope: 'request' })
    @v.ValidatorConstraint()
    class FirstUse {
      uses = 0;
      validate = () => ++this.uses === 1;
    }
    const tool = await toolTaking(
      classWith({ names: [Array, v.IsString({ each: true }), v.Validate(FirstUse, { each: true })] }),
    );
    await tool.accepts({ names: ['a'] });
    await tool.accepts({ names: ['a'] });
    expect(await tool.refuses({ names: ['a', 'b'] })).toBe('names must satisfy FirstUse');
  });

  it('fails the call with what it throws', async () => {
    expect((await (await toolTaking(Invitee)).call({ name: 'outage' })).refusal).toBe('The directory is down');
  });

  it('runs once for each value, and sees the whole object', async () => {
    const after = vi.fn((to: number, args?: v.ValidationArguments) => to > (args!.object as any).from);
    const tool = await toolTaking(classWith({ from: [Number, v.IsInt()], to: [Number, inline('isLater', after)] }));
    await tool.accepts({ from: 1, to: 2 });
    expect(await tool.refuses({ from: 2, to: 1 })).toBe('to must satisfy isLater');
    expect(after).toHaveBeenCalledTimes(2);
  });

  it("is awaited though it is not marked async, or bears a built-in's name", async () => {
    for (const name of ['isFree', 'isEmail']) {
      const tool = await toolTaking(classWith({ id: [String, inline(name, async (id) => id === 'free')] }));
      await tool.accepts({ id: 'free' });
      expect(await tool.refuses({ id: 'taken' })).toBe(`id must satisfy ${name}`);
    }
  });

  it('does not hide a fault of shape by tripping over it', async () => {
    const tool = await toolTaking(classWith({ id: [String, inline('isShort', (id) => id.length < 3)] }));
    expect(await tool.refuses({ id: 5 })).toBe('id must be a string');
  });
});
