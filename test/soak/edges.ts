import assert from 'node:assert/strict';
import { modernRequest, rpc } from '../support/mcp-messages.js';
import { initialize, replyOf, startTarget } from './target.js';

const MESSAGE_BYTES = 4 * 1024 * 1024;
/** Far above what a refusal takes, since the machine may be busy. Each time is printed. */
const REFUSAL_MS = 10_000;

const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, at) => make(at));
const callWith = (name: string, args: string) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`;
/** A call of exactly the largest size, nearly all of it `item`s. */
const fullOf = (name: string, item: string) =>
  callWith(name, `{"items":[${`${item},`.repeat((MESSAGE_BYTES - 200) / (item.length + 1) - 1)}${item}]}`).padEnd(
    MESSAGE_BYTES,
  );
const nested = (depth: number) => callWith('take', `{"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`);
const TEXT = JSON.stringify('x'.repeat(100_000));

async function check(what: string, limit: string | undefined, send: () => Promise<any>) {
  const started = performance.now();
  const replies = [await send()].flat();
  const ms = Math.round(performance.now() - started);
  for (const reply of replies) {
    const shown = `${what}: ${JSON.stringify(reply).slice(0, 300)}`;
    if (limit) assert.ok(JSON.stringify(reply).includes(`limits.${limit}`), shown);
    else assert.ok(reply.result && !reply.result.isError, shown);
  }
  assert.ok(!limit || ms < REFUSAL_MS, `${what} took ${ms} ms`);
  console.log(`${limit ? 'refused' : 'served '} ${String(ms).padStart(6)} ms  ${what}`);
}
const served = (what: string, send: () => Promise<any>) => check(what, undefined, send);

/** Input at each default limit, and just past it. */
export async function edges() {
  const target = await startTarget({});
  const post = (body: unknown, headers = {}) => target.post('user', body, headers);
  const release = () => target.post('other', callWith('release', '{}'));

  await served('4 MiB of text', () => post(fullOf('take', TEXT)));
  await served('4 MiB of empty objects', () => post(fullOf('take', '{}')));
  await served('4 MiB of validated numbers', () => post(fullOf('length', '1')));
  const keys = callWith('take', `{${times(340_000, (at) => `"k${at}":1`).join()}}`);
  await served('340,000 keys', () => post(keys));
  await check('4 MiB and a byte', 'messageBytes', () => post(`${fullOf('take', TEXT)} `));

  await served('64 levels', () => post(nested(64)));
  await check('65 levels', 'inputDepth', () => post(nested(65)));
  await check('2,000,000 levels', 'inputDepth', () => post(nested(2_000_000)));

  const allButLast = Buffer.from(fullOf('take', TEXT).slice(0, -1));
  const bodies = times(17, () => target.open('user', { 'content-length': String(MESSAGE_BYTES) }));
  for (const { outgoing } of bodies) outgoing.write(allButLast);
  await check('a 17th unfinished body of 4 MiB', 'queuedBytes', async () => {
    const first = await Promise.race(bodies.map((body) => body.response.then(() => body)));
    bodies.splice(bodies.indexOf(first), 1);
    return first.response.then(replyOf);
  });
  for (const { outgoing } of bodies) outgoing.end(' ');
  await served('the other 16', () => Promise.all(bodies.map(({ response }) => response.then(replyOf))));

  for (const [count, body, limit, what] of [
    [16, fullOf('wait', TEXT), 'queuedBytes', 'open with 4 MiB of text'],
    [1, fullOf('wait', '{}'), 'queuedBytes', 'open with 4 MiB of empty objects'],
    [1024, callWith('wait', '{}'), 'requestsInFlight', 'open for one caller'],
  ] as const) {
    const open = times(count, () => post(body));
    await target.until(what, ({ waiting }) => waiting === count);
    await check(`one more than ${count} ${what}`, limit, () => post(body));
    await served(`${count} ${what}`, () => release().then(() => Promise.all(open)));
  }

  const held = post(callWith('wait', `{"items":[${'{},'.repeat(1_000_000)}{}]}`));
  await target.until('a request just below queuedBytes', ({ waiting }) => waiting === 1);
  await check('4 MiB of empty objects, beside 3 MB of them', 'queuedBytes', () => post(fullOf('take', '{}')));
  await served('those 3 MB', () => release().then(() => held));

  const listen = async (count: number) => {
    const resourceSubscriptions = times(count, (at) => `n://${at}`);
    const { message, headers } = modernRequest('subscriptions/listen', { notifications: { resourceSubscriptions } });
    const response = await target.begin('user', message, headers);
    if (response.statusCode !== 200) return replyOf(response);
    for await (const chunk of response) return { result: String(chunk).includes('acknowledged') };
  };
  await served('1,024 subscriptions', () => listen(1024));
  await check('1,025 subscriptions', 'subscriptions', () => listen(1025));

  await check('an initialize of 256 KiB', 'sessionBytes', () => post(initialize('x'.repeat(256 * 1024))));
  await served('an initialize of 255 KiB', () => post(initialize('x'.repeat(255 * 1024))));
  const opened: any[] = [];
  await served('10,000 sessions', async () => {
    while (opened.length < 9999) opened.push(...(await Promise.all(times(99, () => post(initialize())))));
    return [...opened, await post(rpc('ping'), { 'mcp-session-id': opened[0].session })];
  });
  await check('one more session', 'sessions', () => post(initialize()));
  await served('4 MiB of empty objects, beside them', () => post(fullOf('take', '{}')));
  target.stop();
}
