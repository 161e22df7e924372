// Tools that return 200 rows, with and without a checked output.
import { Type } from 'class-transformer';
import { IsArray, IsBoolean, IsDate, IsIn, IsInt, IsNumber, IsString, ValidateNested } from 'class-validator';
import { Module, Service, Tool } from 'ferrule';
import { serve } from './serve.js';

const description = 'A tool used by the benchmark.';

class Invoice {
  @IsInt() id!: number;
  @IsString() customer!: string;
  @IsString() summary!: string;
  @IsIn(['open', 'paid', 'void']) status!: string;
  @IsNumber() amount!: number;
  @IsBoolean() overdue!: boolean;
  @IsDate() issuedAt!: Date;
}

class Page {
  @IsArray() @ValidateNested({ each: true }) @Type(() => Invoice) rows!: Invoice[];
}

// The peers' own rows. This program runs from dist/.
const { rows } = (await import(new URL('../../peers/work.mjs', import.meta.url).href)) as Page;

@Service()
class Invoices {
  @Tool({ description })
  async rows() {
    return { rows };
  }

  @Tool({ name: 'typed_rows', description, output: Page })
  async typedRows() {
    return { rows };
  }
}

@Module({ name: 'bench', version: '1.0.0', providers: [Invoices] })
class AppModule {}

await serve(AppModule);
