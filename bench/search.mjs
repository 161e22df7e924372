// Measures ferrule/search through a client: how a query's time grows with the catalog, and how well it ranks.
//
//   node bench/search.mjs FOLDER
//
// FOLDER is `dataset` in a clone of https://github.com/HowieHwong/MetaTool (MIT). It holds ToolE, the tools and the
// labelled queries of "MetaTool Benchmark for Large Language Models", by Yue Huang and others.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { Catalog, defineModule, OnRequest } from 'ferrule';
import { toolSearch } from 'ferrule/search';
import { createTestApp } from 'ferrule/testing';

const LEAST_NDCG = 0.53;
const MOST_GROWTH = 10;
const ROUNDS = 5;

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error("Give the path of MetaTool's dataset folder: node bench/search.mjs FOLDER");
  process.exit(2);
}

/** One of ToolE's names has an ampersand, which a tool's name may not. */
const served = (name) => name.replace(/[^\w.-]/g, '_');
const tools = Object.entries(JSON.parse(readFileSync(join(folder, 'plugin_des.json'), 'utf8')));
const queries = parse(readFileSync(join(folder, 'data/all_clean_data.csv')), { columns: true });

/** The ranking was tuned on these alone. A query that stands twice falls on one side. */
const isForTuning = ({ Query }) => createHash('sha256').update(Query).digest()[0] < 120;

class Allow {
  canActivate = () => true;
}

class PassOn {
  pass(_params, _ctx, next) {
    return next();
  }
}
const decorators = [OnRequest('tools/list'), Reflect.metadata('design:paramtypes', [])];
Reflect.decorate(decorators, PassOn.prototype, 'pass', Object.getOwnPropertyDescriptor(PassOn.prototype, 'pass'));

/** An app with ToolE's tools, repeated under numbered names until there are `count`. */
function appWith(count, options = {}) {
  const useFactory = (catalog) => {
    for (let index = 0; index < count; index++) {
      const [name, description] = tools[index % tools.length];
      const suffix = index < tools.length ? '' : `_${index}`;
      catalog.add({ kind: 'tool', name: served(name) + suffix, description, handler: () => name });
    }
  };
  const providers = [{ provide: 'tools', inject: [Catalog], useFactory }, ...(options.providers ?? [])];
  return createTestApp(defineModule({ ...options, imports: [toolSearch()], providers }));
}

const search = async (app, query) => (await app.callTool('search_tools', { query })).structuredContent.tools;

/** Each query has one right tool, so its gain is set by that tool's rank. */
async function ndcg(app, rows) {
  let sum = 0;
  for (const { Query, Tool } of rows) {
    const rank = (await search(app, Query)).findIndex(({ name }) => name === served(Tool));
    if (rank >= 0) sum += 1 / Math.log2(rank + 2);
  }
  return sum / rows.length;
}

async function cpuMsPerQuery(app, count) {
  const start = process.cpuUsage();
  for (let index = 0; index < count; index++)
    await search(app, queries[Math.floor((index * queries.length) / count)].Query);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000 / count;
}

/** The medians with 1,000 tools and with 10,000. The two take turns, after a round that warms them up. */
async function timesWith(options, count) {
  const apps = [await appWith(1000, options), await appWith(10_000, options)];
  const times = [[], []];
  for (let round = 0; round <= ROUNDS; round++)
    for (const [index, app] of apps.entries()) times[index].push(await cpuMsPerQuery(app, count));
  for (const app of apps) await app.close();
  return times.map((all) => all.slice(1).sort((a, b) => a - b)[ROUNDS >> 1]);
}

function report(line, isMet) {
  console.log(isMet ? line : `${line} (missed)`);
  if (!isMet) process.exitCode = 1;
}

const app = await appWith(tools.length);
const [tuning, heldOut] = [queries.filter(isForTuning), queries.filter((row) => !isForTuning(row))];
console.log(`nDCG@5, the ${tuning.length} queries for tuning: ${(await ndcg(app, tuning)).toFixed(3)}`);
const score = await ndcg(app, heldOut);
report(`nDCG@5, the other ${heldOut.length}: ${score.toFixed(3)}`, score >= LEAST_NDCG);
await app.close();

for (const [label, options, count] of [
  ['no rules', {}, 1000],
  ['a guard on every tool', { guards: [Allow] }, 100],
  ['a list handler', { providers: [PassOn] }, 10],
]) {
  const [few, many] = await timesWith(options, count);
  const figures = `${few.toFixed(2)} ms with 1,000 tools, ${many.toFixed(2)} ms with 10,000, ${(many / few).toFixed(1)}×`;
  report(`CPU for a query, ${label}: ${figures}`, many / few <= MOST_GROWTH);
}
