import { createServer } from 'ferrule';
import { DATA_DIR } from './store.js';
import { TrackerModule } from './tracker.js';

const { env } = process;

function required(name: string): string {
  const value = env[name];
  if (value) return value;
  console.error(`Set ${name}. README.md lists the settings.`);
  process.exit(2);
}

const server = createServer(TrackerModule, {
  providers: [{ provide: DATA_DIR, useValue: env.DATA_DIR ?? 'tracker-data' }],
  auth: { resource: required('PUBLIC_URL'), issuer: required('ISSUER'), scopes: ['issues:read'] },
  rateLimit: { requests: 600, perMs: 60_000 },
  maskErrors: true,
  secret: env.SECRET,
  backend: env.REDIS_URL ? (await import('ferrule/redis')).redisBackend(env.REDIS_URL) : undefined,
});

const { url } = await server.listen({ port: Number(env.PORT ?? 3000), host: env.HOST });
console.log(`Listening at ${url}`);
