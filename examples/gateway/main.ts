import { createServer } from 'ferrule';
import { gateway } from './gateway.js';

const { env } = process;
const missing: string[] = [];

function required(name: string): string {
  if (!env[name]) missing.push(name);
  return env[name] ?? '';
}

const auth = { resource: required('PUBLIC_URL'), issuer: required('ISSUER') };
const settings = {
  shopUrl: required('SHOP_URL'),
  shopKey: required('SHOP_KEY'),
  crmUrl: required('CRM_URL'),
  crmKey: required('CRM_KEY'),
  notesCommand: required('NOTES_COMMAND'),
  auditLog: env.AUDIT_LOG ?? 'gateway-audit.jsonl',
};
if (missing.length > 0) {
  console.error(`Set ${missing.join(', ')}. README.md lists the settings.`);
  process.exit(2);
}

const server = createServer(gateway(settings), { auth, rateLimit: { requests: 600, perMs: 60_000 }, maskErrors: true });
const { url } = await server.listen({ port: Number(env.PORT ?? 3000), host: env.HOST });
console.log(`Listening at ${url}`);
