import { type Context, Module, NoInput, Service, Tool } from 'ferrule';
import { afterEach, expect, test, vi } from 'vitest';
import { desk } from '../support/fixtures/desk.js';
import { newKey, startIssuer } from '../support/issuer.js';
import { bearer } from '../support/mcp-messages.js';
import { serve } from '../support/serve.js';
import { eventually, gate } from '../support/waiting.js';

const MINUTE = 60_000;
const skip = (ms: number) => vi.setSystemTime(Date.now() + ms);

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** A server that has its issuer's keys already, on a clock that stands still. */
async function signedIn(module = desk().module) {
  vi.useFakeTimers({ toFake: ['Date'] });
  const issuer = await startIssuer();
  const { call } = await serve(module, { auth: issuer.auth });
  const whoami = (token: string) => call('whoami', {}, bearer(token));
  const status = async (token: string) => (await whoami(token)).status;
  await whoami(await issuer.sign({ sub: 'first' }));
  return { ...issuer, whoami, status, signatureChecks: vi.spyOn(crypto.subtle, 'verify').mock };
}

test('a signature is checked once, and each token keeps its own caller', async () => {
  const { sign, whoami, signatureChecks } = await signedIn();
  const tokens = { alice: await sign({ scope: 'a' }), bob: await sign({ sub: 'bob', scope: 'b' }) };
  for (const subject of ['alice', 'bob', 'alice', 'bob', 'alice'] as const)
    expect((await whoami(tokens[subject])).result.structuredContent).toMatchObject({ subject, scopes: [subject[0]] });
  expect(signatureChecks.calls).toHaveLength(2);
});

test('no part of a remembered token lets another in, and a refused one stays refused', async () => {
  const { sign, status } = await signedIn();
  const [alice, bob] = [await sign(), await sign({ sub: 'bob' })];
  expect([await status(alice), await status(bob)]).toEqual([200, 200]);
  const swapped = alice.replace(/[^.]+$/, bob.split('.')[2]!);
  for (const token of [swapped, alice.replace(/[^.]+$/, ''), await sign({ aud: 'https://other.example' })])
    expect([await status(token), await status(token)]).toEqual([401, 401]);
});

test('a remembered token is refused from the millisecond of its expiry', async () => {
  const { sign, status, whoami } = await signedIn();
  const exp = Math.floor(Date.now() / 1000) + 60;
  const token = await sign({ exp });
  expect(await status(token)).toBe(200);
  vi.setSystemTime(exp * 1000 - 1);
  expect(await status(token)).toBe(200);
  skip(1);
  const refused = await whoami(token);
  expect(refused.status).toBe(401);
  expect(refused.headers.get('www-authenticate')).toContain('the token has expired');
});

test.each([
  ['withdrawn', 'second'],
  ['replaced under its id', 'first'],
])('a remembered token alone makes old keys be fetched again, and is refused once its key is %s', async (_, kid) => {
  const { sign, state, status } = await signedIn();
  const token = await sign();
  expect([await status(token), await status(token)]).toEqual([200, 200]);
  state.keys = [await newKey(kid)];
  skip(10 * MINUTE + 1);
  await eventually(async () => expect(await status(token)).toBe(401));
  expect([await status(token), await status(await sign())]).toEqual([401, 200]);
});

test('a remembered token is refused as soon as any fetch shows its key to be gone', async () => {
  const { sign, state, status } = await signedIn();
  const token = await sign();
  expect(await status(token)).toBe(200);
  state.keys = [await newKey('second')];
  skip(6000);
  expect([await status(await sign()), await status(token)]).toEqual([200, 401]);
});

test('a token that the old keys verify during a fetch is not remembered under the new ones', async () => {
  const { sign, state, status } = await signedIn();
  const token = await sign();
  const [begun, fetched] = [gate(), gate()];
  vi.mocked(crypto.subtle.verify).mockImplementationOnce(async (...args) => {
    begun.open();
    await fetched;
    return crypto.subtle.verify(...args);
  });
  const slow = status(token);
  await begun;
  state.keys = [await newKey('second')];
  skip(6000);
  expect(await status(await sign())).toBe(200);
  fetched.open();
  expect([await slow, await status(token)]).toEqual([200, 401]);
});

test('a remembered token does not outlast its keys in an outage', async () => {
  const { sign, state, status } = await signedIn();
  const token = await sign();
  expect(await status(token)).toBe(200);
  state.isDown = true;
  skip(60 * MINUTE - 1);
  expect(await status(token)).toBe(200);
  skip(1);
  expect(await status(token)).toBe(503);
});

test('what a call does to its claims and scopes does not reach the next', async () => {
  @Service()
  class Meddler {
    @Tool()
    whoami(_: NoInput, { auth }: Context) {
      const [scopes, groups] = [auth!.scopes as string[], auth!.claims.groups as string[] | undefined];
      return { counts: [scopes.push('admin'), groups?.push('admins')] };
    }
  }
  @Module({ providers: [Meddler] })
  class AppModule {}

  const { sign, whoami } = await signedIn(AppModule);
  const token = await sign({ scope: 'read', groups: ['staff'] });
  for (let call = 0; call < 3; call++) expect((await whoami(token)).result.structuredContent.counts).toEqual([2, 2]);
});

test('tokens are forgotten once they come to 4 MiB', async () => {
  const { sign, status, signatureChecks } = await signedIn();
  const early = await sign();
  await status(early);
  for (let length = 0; length <= 4 * 2 ** 20;) {
    const token = await sign({ padding: 'x'.repeat(11_000) });
    length += token.length;
    await status(token);
  }
  const before = signatureChecks.calls.length;
  expect([await status(early), await status(early)]).toEqual([200, 200]);
  expect(signatureChecks.calls).toHaveLength(before + 1);
}, 60_000);

test("a user's verify is asked on every request", async () => {
  const verify = vi.fn().mockReturnValueOnce({ subject: 'alice', expiresAt: new Date(Date.now() + MINUTE) });
  const { call } = await serve(desk().module, { auth: { verify } });
  expect((await call('whoami', {}, bearer('key'))).status).toBe(200);
  expect((await call('whoami', {}, bearer('key'))).status).toBe(401);
});
