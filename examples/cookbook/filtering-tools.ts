import { Catalog, Module, Service, Tool } from 'ferrule';

@Service()
class Counter {
  private value = 0;

  constructor(private readonly catalog: Catalog) {}

  @Tool({ description: 'Add one' })
  increment() {
    return String(++this.value);
  }

  @Tool({ description: 'Go back to zero' })
  reset() {
    this.value = 0;
  }

  @Tool({ description: 'Stop all counting' })
  freeze() {
    this.catalog.disable('increment');
  }
}

@Module({ name: 'counter', version: '1.0.0', providers: [Counter] })
export class CounterModule {}

/** Options for `createServer`: a deny-list, and an allow-list. */
export const withoutReset = { tools: { except: ['reset'] } };
export const incrementOnly = { tools: { only: ['increment'] } };
