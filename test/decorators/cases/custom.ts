import { type Context, createDecorator, type Discovery, Module, Service } from 'ferrule';
import { expectTypeOf } from 'vitest';

const Roles = createDecorator<string[]>({ meta: (roles) => ({ count: roles.length }) });
const Hidden = createDecorator();
const Cached = createDecorator<number | undefined>();

@Roles(['admin'])
@Module()
export class OnModule {}

@Hidden()
@Service()
export class Marked {
  @Roles(['admin']) @Cached() @Hidden() fits() {}
  @Cached(5) alsoFits() {}
  // @ts-expect-error -- the value is missing
  @Roles() missing() {}
  // @ts-expect-error -- the value has another type
  @Roles('admin') wrong() {}
  // @ts-expect-error -- it takes no value
  @Hidden(true) extra() {}
  // @ts-expect-error -- a property is no method
  @Hidden() property = 1;
}

declare const ctx: Context;
declare const discovery: Discovery;

expectTypeOf(ctx.item?.get(Roles)).toEqualTypeOf<string[] | undefined>();
expectTypeOf(ctx.item?.get(Hidden)).toEqualTypeOf<true | undefined>();
expectTypeOf(ctx.item?.get(Cached)).toEqualTypeOf<number | true | undefined>();
expectTypeOf(discovery.methods(Roles)[0]?.value).toEqualTypeOf<string[] | undefined>();
expectTypeOf((await discovery.list(ctx, 'resource'))[0]?.uri).toEqualTypeOf<string | undefined>();
