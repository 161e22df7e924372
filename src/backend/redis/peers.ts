import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** Throws an error that names each optional peer that is not installed. */
export function checkPeers(): void {
  const missing = ['ioredis', 'bullmq'].filter((name) => {
    try {
      require.resolve(name);
      return false;
    } catch {
      return true;
    }
  });
  if (missing.length > 0)
    throw new Error(`redisBackend needs ${missing.join(' and ')}. Run \`npm install ${missing.join(' ')}\`.`);
}
