// Every operation of 60 public documents, against the request that swagger-client builds for the same values.
import { openapi } from 'ferrule/openapi';
import { existsSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test } from 'vitest';
import { toolNames } from '../../../support/apps.js';
import { startWatched } from '../../../support/warnings.js';
import { serve } from '../api.js';
import { argumentsOf, callOf, operationsOf, oracleRequest } from './calls.js';
import { DIFFERENCES } from './differences.js';
import { DOCUMENTS, inExamples } from './packages.js';
import { type Choice, dereferenced } from './samples.js';
import { seen, send } from './wire.js';

const LEAST: Choice = { isFull: false, variant: 0, text: 'blue' };
const CHOICES: Choice[] = [
  LEAST,
  { isFull: true, variant: 0, text: 'blue' },
  { isFull: true, variant: 1, text: 'a b/é&=+,?#%' },
  { isFull: true, variant: 2, text: 'blue' },
];

const compared = new Set<string>();
const shownBy = new Map(DIFFERENCES.map(({ name }) => [name, new Set<string>()]));

describe.each(DOCUMENTS)('%s', (file) => {
  const document = inExamples(file);
  const operations = operationsOf(dereferenced(JSON.parse(readFileSync(document, 'utf8'))));

  test("each operation is a tool, which sends swagger-client's request", async () => {
    const { app, sent, origin, requests, lines } = await serve(document);
    const tools = await app.listTools();
    expect([tools.length, lines()]).toEqual([operations.length, []]);
    for (const [at, operation] of operations.entries()) {
      const label = `${file} ${operation.method} ${operation.path}`;
      for (const choice of CHOICES) {
        const call = callOf(operation, choice);
        const ours = seen(await sent(argumentsOf(call, tools[at].inputSchema), tools[at].name));
        await send(oracleRequest(call, origin), origin);
        let expected = seen(requests.at(-1));
        for (const { name, correct } of DIFFERENCES) {
          const corrected = { ...expected, ...correct(expected, call) };
          if (!isDeepStrictEqual(corrected, expected)) shownBy.get(name)!.add(label);
          expected = corrected;
        }
        expect.soft(ours, label).toEqual(expected);
      }
      compared.add(label);
    }
  });

  test.runIf(operations.length > 0)("without `baseUrl`, the address is swagger-client's", async () => {
    // A server that is relative to a file has no host: its operation is skipped.
    const calls = operations.map((one) => callOf(one, LEAST)).filter((call) => URL.canParse(oracleRequest(call).url));
    const [ours, theirs] = [[] as string[], calls.map((call) => oracleRequest(call).url as string)];
    // The documents name real hosts, so nothing is sent.
    const fetch = (url: string) => (ours.push(url), new Response(null, { status: 204 }));
    const starting = startWatched({ imports: [openapi({ document, fetch })] });
    if (calls.length === 0) return expect(starting).rejects.toThrow('Give `baseUrl`');
    const { app } = await starting;
    for (const [at, { name, inputSchema }] of (await app.listTools()).entries())
      await app.callTool(name, argumentsOf(calls[at], inputSchema));
    // The test above has compared the rest.
    const beforeLabel = (url: string) => new URL(url).href.split(/[?#]|\/\./)[0];
    expect(ours.map(beforeLabel)).toEqual(theirs.map(beforeLabel));
  });

  const inYaml = inExamples(file.replaceAll('json', 'yaml'));
  test.runIf(existsSync(inYaml))('its YAML, which differs in details, gives the same tools', async () => {
    const toolsOf = async (path: string) => toolNames((await serve(path)).app);
    expect(await toolsOf(inYaml)).toEqual(await toolsOf(document));
  });
});

test('all were compared, and each difference shows where it is said to', () => {
  expect.soft([DOCUMENTS.length, compared.size]).toEqual([60, 660]);
  expect([...shownBy].map(([name, { size }]) => [name, size])).toEqual(
    DIFFERENCES.map(({ name, operations }) => [name, operations]),
  );
});
