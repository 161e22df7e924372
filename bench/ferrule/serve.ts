import { createServer } from 'ferrule';

const { BENCH_TRANSPORT, BENCH_PORT, BENCH_ISSUER: issuer } = process.env;

/** Serves a module as the driver asks. */
export async function serve(module: Parameters<typeof createServer>[0]): Promise<void> {
  const auth = issuer
    ? { issuer, jwksUri: `${issuer}/keys`, resource: 'https://bench.example/mcp', scopes: ['tools:call'] }
    : undefined;
  const server = createServer(module, { auth });
  await (BENCH_TRANSPORT === 'http' ? server.listen({ port: Number(BENCH_PORT) }) : server.listen());
}
