// `node bench/trace-page.mjs`, after a build: how long the trace page takes on 100,000 events, and on messages of 1 MB.
// Needs Chromium, on the PATH or named by CHROMIUM. Each figure is the slowest of RUNS, in ms, until the next frame.
// With CLOCK=cpu, each but that of the command is the CPU time of the page's main thread, which a busy machine disturbs less.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';
import 'ferrule/register';

const { launchChromium } = await import('../test/support/chromium.ts');
const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const RUNS = Number(process.env.RUNS ?? 3);
const LINES = {
  English: (at) => `total += ${at}; // Add up the orders\n`,
  Japanese: (at) => `total += ${at}; // 注文の合計を足す\n`,
  'Japanese, one line': (at) => `total+=${at};注文の合計を足す`,
  Arabic: (at) => `total += ${at}; // اجمع كل الطلبات\n`,
  Hindi: (at) => `total += ${at}; // सभी ऑर्डर जोड़ें\n`,
  Thai: (at) => `รวมคำสั่งซื้อทั้งหมด${at}`,
  Emoji: (at) => `👩‍👩‍👧${at}🇯🇵`,
};

/** Codex's recorded session, repeated as further sessions of one run. */
function manyEvents() {
  const recorded = String(gunzipSync(readFileSync(inCheckout('test/cli/traces/codex.jsonl.gz'))));
  const [start, ...lines] = recorded.trim().split('\n');
  const [, session] = /"sessionId":"([^"]+)"/.exec(recorded);
  const events = Array.from({ length: 100_000 }, (_, at) => {
    const round = Math.floor(at / lines.length);
    const event = JSON.parse(lines[at % lines.length].replaceAll(session, `${session}-${round}`));
    return { ...event, ts: event.ts + round * 120, id: event.id && event.id + round * lines.length };
  });
  return [JSON.parse(start), ...events];
}

/** A prompt of 1 MB, in which a proxy changes two places that lie far apart. */
function longPrompt(lineAt) {
  const lines = [];
  for (let bytes = 0; bytes < 2 ** 20;) bytes += Buffer.byteLength(lines[lines.push(lineAt(lines.length)) - 1]);
  const hop = (ts, from, to, text) => ({
    type: 'request',
    ts,
    id: ts,
    from,
    to,
    method: 'session/prompt',
    params: { prompt: [{ type: 'text', text }] },
  });
  return [
    hop(0, 'client', 'proxy', `${lines.join('')}needle`),
    hop(1, 'proxy', 'agent', `${lines.with(10, 'one').with(-10, 'other').join('')}needle`),
  ];
}

const key = (name) => (page) => page.keyboard.press(name);
const search = (text) => (page) => page.fill('#search', text);
const inList = (name) => (page) => page.press('#diagram', name);
const ON_MANY = {
  step: key('ArrowDown'),
  page: key('PageDown'),
  end: key('End'),
  failure: key('f'),
  'search, rare': search('ada@example'),
  'search, common': search('e'),
  filter: (page) => page.selectOption('#method', 'mcp tools/call'),
  clear: inList('Escape'),
};
const ON_LONG = {
  choose: key('Home'),
  difference: key('ArrowRight'),
  unfold: (page) => page.locator('#payload .text button').dispatchEvent('click'),
  scroll: (page) => page.locator('#detail').evaluate((panel) => panel.scrollTo(0, panel.scrollHeight / 2)),
  search: search('needle'),
};

const folder = mkdtempSync(join(tmpdir(), 'ferrule-bench-'));
const browser = await launchChromium();

async function clockOf(page) {
  if (process.env.CLOCK !== 'cpu') return () => performance.now();
  const devTools = await page.context().newCDPSession(page);
  await devTools.send('Performance.enable');
  return async () => {
    const { metrics } = await devTools.send('Performance.getMetrics');
    return metrics.find(({ name }) => name === 'ThreadTime').value * 1000;
  };
}

async function measure(events, actions) {
  const [trace, html] = [join(folder, 'trace.jsonl'), join(folder, 'trace.html')];
  writeFileSync(trace, events.map((event) => JSON.stringify(event)).join('\n'));
  const began = performance.now();
  execFileSync(process.execPath, [inCheckout('dist/cli/bin.js'), 'trace', trace]);
  const slowest = { 'ferrule trace': Math.round(performance.now() - began) };
  const steps = {
    open: (page) => page.goto(pathToFileURL(html).href),
    ...actions,
  };
  for (let run = 0; run < RUNS; run++) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    page.on('pageerror', (error) => Promise.reject(error));
    const now = await clockOf(page);
    for (const [name, act] of Object.entries(steps)) {
      const start = await now();
      await act(page);
      await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))');
      slowest[name] = Math.max(slowest[name] ?? 0, Math.round((await now()) - start));
    }
    await page.close();
  }
  return slowest;
}

try {
  console.table({ '100,000 events': await measure(manyEvents(), ON_MANY) });
  const byScript = {};
  for (const [name, lineAt] of Object.entries(LINES)) byScript[name] = await measure(longPrompt(lineAt), ON_LONG);
  console.table(byScript);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
