// ferrule as a user would write it, with its default settings.
import { Type } from 'class-transformer';
import {
  IsArray,
  IsBoolean,
  IsEmail,
  IsIn,
  IsInt,
  IsNumber,
  IsOptional,
  IsString,
  Min,
  ValidateNested,
} from 'class-validator';
import { type Context, Module, Service, Tool } from 'ferrule';

const { BENCH_TOOLS = '3' } = process.env;
const description = 'A tool used by the benchmark.';

class Echo {
  @IsString() message!: string;
}

class Customer {
  @IsString() name!: string;
  @IsEmail() email!: string;
}

class Line {
  @IsString() sku!: string;
  @IsInt() @Min(1) quantity!: number;
  @IsNumber() @Min(0) price!: number;
}

class Order {
  @ValidateNested() @Type(() => Customer) customer!: Customer;
  @IsArray() @ValidateNested({ each: true }) @Type(() => Line) items!: Line[];
  @IsIn(['low', 'normal', 'high']) priority!: string;
}

class Total {
  @IsNumber() total!: number;
  @IsNumber() count!: number;
}

class Steps {
  @IsInt() steps!: number;
}

// The methods are async, as the peers' are.
@Service()
class Tools {
  @Tool({ description })
  async echo({ message }: Echo) {
    return message;
  }

  @Tool({ description, output: Total })
  async order({ items }: Order) {
    let total = 0;
    for (const { quantity, price } of items) total += quantity * price;
    return { total, count: items.length };
  }

  @Tool({ description })
  async progress({ steps }: Steps, ctx: Context) {
    for (let step = 1; step <= steps; step++) await ctx.progress(step, steps);
    return 'done';
  }
}

/** One more service, with an input class of its own. */
function filler(_: unknown, index: number) {
  class Query {
    @IsString() query!: string;
    @IsOptional() @IsNumber() limit?: number;
    @IsOptional() @IsBoolean() exact?: boolean;
  }

  @Service()
  class Filler {
    @Tool({ name: `filler_${index}`, description })
    async find(_input: Query) {
      return 'ok';
    }
  }
  return Filler;
}

@Module({
  name: 'bench',
  version: '1.0.0',
  providers: [Tools, ...Array.from({ length: Number(BENCH_TOOLS) - 3 }, filler)],
})
export class AppModule {}
