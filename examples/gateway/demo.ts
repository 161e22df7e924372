// Runs the gateway on stand-ins and the notes example, with a token for each role in place of an issuer.
import { randomUUID } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createServer } from 'ferrule';
import { gateway } from './gateway.js';
import { startStandIns } from './stand-ins.js';

const folder = mkdtempSync(join(tmpdir(), 'gateway-'));
const auditLog = join(folder, 'audit.jsonl');
const notes = fileURLToPath(new URL(`../notes/main${extname(import.meta.url)}`, import.meta.url));
const notesCommand = { command: process.execPath, args: [...process.execArgv, notes], env: { NOTES_DIR: folder } };
const { settings } = await startStandIns();

const roles = new Map<string, string>(['support', 'sales', 'manager'].map((role) => [randomUUID(), role]));
function verify(token: string) {
  const role = roles.get(token);
  return role ? { subject: role, claims: { roles: [role] } } : undefined;
}

const server = createServer(gateway({ ...settings, notesCommand, auditLog }), { auth: { verify } });
const { url } = await server.listen({ port: Number(process.env.PORT ?? 3000) });
for (const [token, role] of roles) console.log(`export ${role.toUpperCase()}=${token}`);
console.log(`# The audit log is ${auditLog}\n# Listening at ${url}`);
