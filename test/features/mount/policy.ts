import { Catalog, OnStart, Service } from 'ferrule';

/** A service that changes the catalog at the start. */
export function policy(change: (catalog: Catalog) => void) {
  @Service()
  class Policy {
    constructor(private readonly catalog: Catalog) {}

    @OnStart()
    start() {
      change(this.catalog);
    }
  }
  return Policy;
}
