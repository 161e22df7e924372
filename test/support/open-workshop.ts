import { createServer, type ServerOptions } from 'ferrule';
import { onTestFinished } from 'vitest';
import { Bench, WorkshopModule, workshopOptions } from './fixtures/workshop.js';

/** Serves the workshop until the test ends. */
export async function openWorkshop(name: string, options: ServerOptions = {}) {
  const bench = Object.assign(new Bench(), { name });
  const usual = workshopOptions(bench, () => undefined);
  const server = createServer(WorkshopModule, { ...usual, ...options, limits: { ...usual.limits, ...options.limits } });
  const { url } = await server.listen({ port: 0 });
  onTestFinished(() => server.close());
  return { url, bench, server };
}
