import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { mount } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { start } from '../../support/apps.js';
import { folderWith } from '../../support/folders.js';
import { memoryLogger } from '../../support/logger.js';
import { ERAS, LEGACY, MODERN, textOf } from '../../support/mcp-messages.js';
import { inCheckout } from '../../support/paths.js';
import { endProcess, isRunning, startProcess } from '../../support/processes.js';
import { until } from '../../support/waiting.js';

/** A command that writes down what it is sent, and ways to read that. */
function ledgerServer(era: string) {
  const file = join(folderWith(), 'ledger');
  const command = [process.execPath, inCheckout('test/features/mount/fixtures/ledger-server.mjs'), file, era];
  // The last line may be half written.
  const lines = () => readFileSync(file, 'utf8').split('\n').slice(0, -1);
  const entries = (field: string) =>
    lines()
      .map((line) => JSON.parse(line))
      .filter((entry) => field in entry);
  return { command, entries, broken: `${file}.broken`, pid: (): number => entries('started').at(-1).pid };
}

describe.each(ERAS)('a command of %s that crashes', (era) => {
  test('is started again, and the call that it died in is not sent again', async () => {
    const [{ command, entries, pid }, logger] = [ledgerServer(era), memoryLogger()];
    const app = await start({ imports: [mount({ command })] }, { logger });
    const crashed = await app.callTool('work', { call: 'first', crash: true });
    expect([crashed.isError, textOf(crashed)]).toEqual([true, 'The mounted server "ledger" has stopped']);
    expect(textOf(await app.callTool('work', { call: 'second' }))).toBe('second');
    expect(entries('call').map(({ call }) => call)).toEqual(['first', 'second']);
    expect(logger.lines).toEqual(['The mounted server "ledger" exited with code 3']);
    await until(async () => (await app.listTools())[0].description === `In ${pid()}`);
  });
});

describe('a command', () => {
  test('is started again with no call made, and gets its subscriptions back', async () => {
    const { command, entries, pid } = ledgerServer(LEGACY);
    const app = await start({ imports: [mount({ command })] }, { protocolVersion: LEGACY });
    await app.request('resources/subscribe', { uri: 'ledger://all' });
    process.kill(pid(), 'SIGKILL');
    await until(() => new Set(entries('subscribed').map((entry) => entry.pid)).size === 2);
  });

  test('that keeps failing is tried ever less often, and its calls fail at once meanwhile', async () => {
    const { command, entries, broken } = ledgerServer(MODERN);
    const app = await start({ imports: [mount({ command })] });
    writeFileSync(broken, '');
    await app.callTool('work', { call: 'first', crash: true });
    const waits = 'The mounted server "ledger" has stopped, and will be started again';
    await until(async () => textOf(await app.callTool('work', { call: 'refused' })) === waits);
    // Each try starts it once for each era.
    const starts = entries('started').map(({ started }) => started);
    expect([200, 400, 800].map((ms, at) => starts[2 * at + 3] - starts[2 * at + 2] >= ms)).toEqual([true, true, true]);
    rmSync(broken);
    await until(async () => textOf(await app.callTool('work', { call: 'back' })) === 'back');
    expect(entries('call').map(({ call }) => call)).toEqual(['first', 'back']);
  });

  test('that is being started again ends with the app', async () => {
    const { command, entries } = ledgerServer(MODERN);
    const app = await start({ imports: [mount({ command })] });
    await app.callTool('work', { call: 'first', crash: true });
    await until(() => entries('started').length === 2);
    await app.close();
    expect(entries('started').filter(({ pid }) => isRunning(pid))).toEqual([]);
  });
});

/** One upstream under load, and all that its callers were told. */
async function upstream(kind: 'command' | 'url', era: string, name = `${kind}${era.slice(0, 4)}`) {
  const server = ledgerServer(era);
  const serve = async (port: string) => {
    const started = startProcess([...server.command, port]);
    return { child: started.child, port: (await started.until(/port (\d+)\n/))[1] };
  };
  let http = kind === 'url' ? await serve('0') : undefined;
  const source = http ? { url: `http://127.0.0.1:${http.port}/mcp` } : { command: server.command };
  return {
    ...server,
    name,
    source,
    answered: [] as string[],
    failures: [] as string[],
    async kill() {
      if (http) await endProcess(http.child);
      else process.kill(server.pid(), 'SIGKILL');
    },
    /** A command is the mount's to start again. */
    async restart() {
      if (http) http = await serve(http.port);
    },
    resume: () => http?.child.kill('SIGCONT'),
  };
}

test('under load, with upstreams killed, stalled and restarted, each call ends, none is sent twice, and the rest go on', async () => {
  const victims = await Promise.all(ERAS.flatMap((era) => [upstream('command', era), upstream('url', era)]));
  const steady = await upstream('command', MODERN, 'steady');
  const all = [...victims, steady];
  const imports = all.map((one) =>
    mount({ ...one.source, prefix: `${one.name}_`, ...(one !== steady && { stallMs: 1500 }) }),
  );
  const app = await start({ imports }, { limits: { shutdownMs: 200 } });

  let [isRunningLoad, count] = [true, 0];
  const callAgainAndAgain = async ({ name, answered, failures }: typeof steady) => {
    while (isRunningLoad) {
      const call = `call ${count++}`;
      const result = await app.callTool(`${name}_work`, { call, ms: 20 + (count % 40) });
      if (!result.isError) answered.push(textOf(result) === call ? call : `${call} got ${textOf(result)}`);
      // A caller that is refused backs off a little.
      else await sleep(20, failures.push(textOf(result)));
    }
  };
  const callers = all.flatMap((one) => Array.from({ length: 8 }, () => callAgainAndAgain(one)));
  /** Waits until each list has grown by more than the calls that were in flight. */
  const grows = (...lists: string[][]) => {
    const sizes = lists.map((list) => list.length);
    return until(() => lists.every((list, at) => list.length > sizes[at] + 8));
  };
  const allAreServed = () => grows(...all.map(({ answered }) => answered));
  const fails = (one: typeof steady, words: string) => {
    const before = one.failures.length;
    return until(() => one.failures.slice(before).some((failure) => failure.includes(words)));
  };

  try {
    await allAreServed();
    for (const one of victims) {
      await Promise.all([fails(one, 'The mounted server'), one.kill()]);
      await grows(...all.filter((other) => other !== one).map(({ answered }) => answered));
      await one.restart();
      await allAreServed();
    }
    const stalled = victims.map((one) => fails(one, 'has stopped answering'));
    for (const one of victims) process.kill(one.pid(), 'SIGSTOP');
    await Promise.all([...stalled, grows(steady.answered)]);
    for (const one of victims) one.resume();
    await allAreServed();
  } finally {
    isRunningLoad = false;
  }
  await Promise.all(callers);

  expect(all.flatMap(({ answered, failures }) => [...answered, ...failures])).toHaveLength(count);
  expect(steady.failures).toEqual([]);
  for (const { entries, answered, failures } of all) {
    const received = entries('call').map(({ call }) => call);
    const distinct = new Set(received);
    expect(distinct.size).toBe(received.length);
    expect(answered.filter((call) => !distinct.has(call))).toEqual([]);
    expect(failures.filter((failure) => !failure.startsWith('The mounted server "ledger"'))).toEqual([]);
  }
});
