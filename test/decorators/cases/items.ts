import {
  Complete,
  type Context,
  ListResources,
  type NoInput,
  OmitType,
  OnStart,
  PartialType,
  PickType,
  Prompt,
  Resource,
  Tool,
} from 'ferrule';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

class Note {
  id!: string;
  pages!: number;
}

const search = z.object({ query: z.string(), limit: z.number().default(5) });

export class Fitting {
  @Tool() reflected(_note: Note, _ctx: Context) {}
  @Tool() onlyContext(_: NoInput, _ctx: Context) {}
  @Tool({ input: Note, output: [Note] }) async given(note: Note) {
    return [note];
  }
  @Tool({ input: search }) standard(_input: { query: string; limit: number }) {}
  @Tool({ input: { type: 'object' } }) plain(_input: { anything: string }) {}
  @Complete('summarise', 'id') complete(typed: string) {
    return [typed];
  }
}

export class Wrong {
  // @ts-expect-error the parameter is not the input class
  @Tool({ input: Note }) tool(_input: { id: number }) {}
  // @ts-expect-error the parameter is not what zod gives
  @Tool({ input: search }) standard(_input: { query: number }) {}
  // @ts-expect-error the parameter is not the input class
  @Resource('note://{id}', { input: Note }) resource(_input: { name: string }) {}
  // @ts-expect-error the second parameter is the context
  @Prompt() prompt(_note: Note, _style: string) {}
  // @ts-expect-error there is no third parameter
  @Tool() third(_note: Note, _ctx: Context, _more: string) {}
  // @ts-expect-error an arrow function is not a method
  @Tool() arrow = () => 'text';
  // @ts-expect-error candidates are strings
  @Complete('summarise', 'id') complete() {
    return [1];
  }
  // @ts-expect-error a page is an object
  @ListResources('note://{id}') list() {
    return ['note://a'];
  }
  // @ts-expect-error a hook takes nothing
  @OnStart() start(_note: Note) {}
}

expectTypeOf(new (PartialType(Note))()).toEqualTypeOf<{ id?: string; pages?: number }>();
expectTypeOf(new (PickType(Note, ['id']))()).toEqualTypeOf<{ id: string }>();
expectTypeOf(new (OmitType(Note, ['id']))()).toEqualTypeOf<{ pages: number }>();
// @ts-expect-error not a field
PickType(Note, ['title']);
