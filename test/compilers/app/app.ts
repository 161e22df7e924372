import { Expose, Type } from 'class-transformer';
import { IsDate, IsEnum, IsIn, IsNotEmpty, IsObject, IsOptional, IsString, Max, ValidateNested } from 'class-validator';
import {
  type Context,
  Describe,
  Module,
  NoInput,
  Nullable,
  PartialType,
  Prompt,
  Resource,
  Service,
  Tool,
} from 'ferrule';
import { createTestApp } from 'ferrule/testing';
import { Colour, Item, Level, type Sku } from './types.js';

class Stamped {
  @IsOptional() @IsDate() due?: Date;
}

@Describe('An order')
class Order extends Stamped {
  @IsEnum(Colour) colour!: Colour;
  @IsEnum(Level) level: Level = Level.low;
  @IsIn(['post', 'courier']) by!: 'post' | 'courier';
  @Nullable() @IsString() note!: string | null;
  @IsNotEmpty() count!: number;
  @Expose({ name: 'page_size' }) @Max(50) pageSize = 20;
  @IsString({ each: true }) tags!: readonly Sku[];
  @IsOptional() @IsObject() extra?: Record<string, unknown>;
  @ValidateNested({ each: true }) @Type(() => Item) items!: Item[];
  @IsOptional() @ValidateNested({ each: true }) @Type(() => Order) parts?: Order[];
}

class Change extends PartialType(Item) {}

@Service()
class Stock {
  count = 3;
}

@Service()
class Shop {
  constructor(private readonly stock: Stock) {}

  @Tool({ output: [Item] }) order(input: Order) {
    return input.items;
  }
  @Tool({ output: Item }) change(input: Change) {
    return { sku: input.sku ?? 'a', quantity: input.quantity ?? this.stock.count };
  }
  @Tool() method(_: NoInput, ctx: Context) {
    return ctx.method;
  }
  @Prompt() review({ sku }: Item) {
    return sku;
  }
  @Resource('item://{sku}{?quantity}') item(input: Item) {
    return input;
  }
}

@Module({ providers: [Shop] })
class App {}

/** All that the app lists, and the result of one call. */
export async function survey(): Promise<string> {
  const app = await createTestApp(App);
  const seen = {
    tools: await app.listTools(),
    prompts: await app.request('prompts/list', {}),
    templates: await app.request('resources/templates/list', {}),
    call: await app.callTool('change', { quantity: '2' }),
  };
  await app.close();
  return JSON.stringify(seen);
}
