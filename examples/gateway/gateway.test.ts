import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { defineModule, Tool } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { start, toolNames } from '../../test/support/apps.js';
import { closing } from '../../test/support/clean-up.js';
import { commandToRun, compiled } from '../../test/support/commands.js';
import { folderWith } from '../../test/support/folders.js';
import { RESOURCE, startIssuer } from '../../test/support/issuer.js';
import { bearer, ERAS, MODERN, textOf } from '../../test/support/mcp-messages.js';
import { classWith } from '../../test/support/modules.js';
import { inCheckout } from '../../test/support/paths.js';
import { startProcess } from '../../test/support/processes.js';
import { fetchClient } from '../../test/support/serve.js';
import { RoleGuard } from './access.js';
import { gateway } from './gateway.js';
import { startStandIns } from './stand-ins.js';

const REFUND = { name: 'shop_refundOrder', arguments: { id: 1, reason: 'Broken' } };

/** The audit log's requests, each with its outcome. */
function audited(path: string) {
  const requests = new Map<string, object>();
  for (const line of readFileSync(path, 'utf8').trimEnd().split('\n')) {
    const { id, format: _format, at: _at, ...fields } = JSON.parse(line);
    requests.set(id, { ...requests.get(id), ...fields });
  }
  return [...requests.values()];
}

async function startUpstreams() {
  const { settings, crm } = await closing(startStandIns());
  const folder = folderWith({ 'returns.md': 'Thirty days' });
  const [command, ...args] = commandToRun('examples/notes/main.ts');
  const notesCommand = { command, args, env: { NOTES_DIR: folder } };
  return { crm, settings: { ...settings, notesCommand, auditLog: join(folder, 'audit.jsonl') } };
}

async function startAs(role: string, protocolVersion = MODERN) {
  const { settings, crm } = await startUpstreams();
  const auth = { subject: 'u1', claims: { roles: [role] } };
  return { crm, settings, app: await start(gateway(settings), { auth, protocolVersion, confirm: true }) };
}

/** Starts one of the example's programs. Its compiled copy needs the document beside it. */
async function startProgram(name: string, env: Record<string, string> = {}) {
  copyFileSync(inCheckout('examples/gateway/shop.yaml'), compiled('examples/gateway/shop.yaml'));
  const child = startProcess(commandToRun(`examples/gateway/${name}`), { env: { PORT: '0', ...env } });
  const [output, url] = await child.until(/[^]*Listening at (\S+)\n/, 'stdout');
  return { output, ...fetchClient(url) };
}

test('one sign-in and one set of roles cover all three, and every use is logged', async () => {
  const { issuer, sign } = await startIssuer();
  const { settings } = await startUpstreams();
  const { command, args, env } = settings.notesCommand;
  const { call, request } = await startProgram('main.ts', {
    PUBLIC_URL: RESOURCE,
    ISSUER: issuer,
    SHOP_URL: settings.shopUrl,
    SHOP_KEY: settings.shopKey,
    CRM_URL: settings.crmUrl,
    CRM_KEY: settings.crmKey,
    NOTES_COMMAND: ['env', `NOTES_DIR=${env.NOTES_DIR}`, command, ...args].map((word) => `"${word}"`).join(' '),
    AUDIT_LOG: settings.auditLog,
  });
  const as = async (sub: string, roles?: unknown) => bearer(await sign({ sub, roles }));
  const [support, sales, manager] = [await as('u1', ['support']), await as('u2', 'sales'), await as('u3', ['manager'])];
  const nobody = await as('u4');
  const found = async (query: string, who: any) =>
    (await call('search_tools', { query }, who)).result.structuredContent.tools.map(({ name }: any) => name).sort();

  expect((await call('search_tools', { query: 'orders' })).status).toBe(401);
  expect(await found('orders', support)).toEqual(['shop_listOrders']);
  expect(await found('orders', manager)).toEqual(['shop_listOrders', 'shop_refundOrder']);
  expect(await found('orders customers notes', sales)).toEqual([
    'crm_add',
    'crm_customers',
    'notes_read',
    'notes_search',
  ]);
  expect(await found('orders customers notes', nobody)).toEqual([]);

  expect((await call('call_tool', REFUND, support)).result.isError).toBe(true);
  expect((await call(REFUND.name, REFUND.arguments, support)).error.message).toMatch(/not found/);
  const refunded = async () =>
    (await call('shop_listOrders', { status: 'refunded' }, support)).result.structuredContent;
  expect(await refunded()).toEqual({ orders: [] });
  await call('call_tool', REFUND, manager);
  expect(await refunded()).toMatchObject({ orders: [{ id: 1 }] });
  const note = { uri: 'note://returns.md' };
  expect((await request('resources/read', note, sales)).result.contents).toMatchObject([{ text: 'Thirty days' }]);
  expect((await request('resources/read', note, nobody)).error.message).toMatch(/not found/);

  const refund = { method: 'tools/call', ...REFUND };
  expect(audited(settings.auditLog).filter(({ name, uri }: any) => uri || name === REFUND.name)).toEqual([
    { subject: 'u1', ...refund, via: 'call_tool', outcome: 'failed' },
    { subject: 'u1', ...refund, outcome: 'failed' },
    { subject: 'u3', ...refund, via: 'call_tool', outcome: 'ok' },
    { subject: 'u2', method: 'resources/read', ...note, outcome: 'ok' },
    { subject: 'u4', method: 'resources/read', ...note, outcome: 'failed' },
  ]);
});

describe.each(ERAS)('in %s', (protocolVersion) => {
  test("a mounted server's question reaches the user through call_tool", async () => {
    const { app, settings } = await startAs('support', protocolVersion);
    expect(await toolNames(app)).toEqual(['search_tools', 'call_tool']);
    const result = await app.callTool('call_tool', { name: 'notes_delete', arguments: { path: 'returns.md' } });
    expect(textOf(result)).toMatch(/^Deleted/);
    expect(app.questions).toMatchObject([{ message: 'Delete returns.md?' }]);
    const outcomes = audited(settings.auditLog).map(({ outcome }: any) => outcome);
    expect(outcomes).toEqual(protocolVersion === MODERN ? ['asked', 'ok'] : ['ok']);
  });
});

test('the others go on when the CRM is down', async () => {
  const { app, crm } = await startAs('support');
  expect(textOf(await app.callTool('crm_customers'))).toBe('Ada, Grace');
  await crm.close();
  expect(await app.callTool('call_tool', { name: 'crm_customers' })).toMatchObject({ isError: true });
  expect(textOf(await app.callTool('notes_read', { path: 'returns.md' }))).toBe('Thirty days');
});

test('a call that cannot be logged does not run', async () => {
  const { app, settings } = await startAs('manager');
  mkdirSync(settings.auditLog);
  await expect(app.callTool('call_tool', REFUND)).rejects.toThrow();
  rmSync(settings.auditLog, { recursive: true });
  expect((await app.callTool('shop_listOrders', { status: 'refunded' })).structuredContent).toEqual({ orders: [] });
});

test('a tool without @Access is for nobody', async () => {
  const module = defineModule({ guards: [RoleGuard], providers: [classWith(Tool())] });
  expect(await toolNames(await start(module, { auth: { subject: 'u1', claims: { roles: ['manager'] } } }))).toEqual([]);
});

test('the demo runs with no settings', async () => {
  const { output, call } = await startProgram('demo.ts', { TMPDIR: folderWith() });
  const { result } = await call('call_tool', REFUND, bearer(/MANAGER=(.*)/.exec(output)![1]));
  expect(result.structuredContent).toMatchObject({ id: 1, status: 'refunded' });
});
