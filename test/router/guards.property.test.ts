// Random graphs of modules, some of which refuse everyone. A plain model says which items are under one of those.
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { McpServer } from '@modelcontextprotocol/server';
import { IsString } from 'class-validator';
import fc from 'fast-check';
import {
  Catalog,
  Complete,
  type Context,
  defineModule,
  Discovery,
  ListResources,
  mount,
  OnStart,
  Prompt,
  Resource,
  Service,
  SessionCatalog,
  Tool,
  UseGuards,
} from 'ferrule';
import { expect, test } from 'vitest';
import { V1 } from '../support/acp-messages.js';
import { start } from '../support/apps.js';
import { ERAS, LEGACY, textOf } from '../support/mcp-messages.js';
import { officialClient } from '../support/official-client.js';
import { withRawAgent } from '../support/raw-acp.js';
import { runs } from '../support/runs.js';
import { until } from '../support/waiting.js';

/** How a set of items comes into the app. */
const SOURCES = ['class', 'replaced', 'alias', 'catalog', 'unlisted', 'session', 'mount'] as const;
const indexes = fc.uniqueArray(fc.nat(5), { maxLength: 3 });

const graphs = fc.record({
  modules: fc.array(
    fc.record({
      imports: indexes,
      isClosed: fc.boolean(),
      guard: fc.constantFrom(undefined, undefined, undefined, 'allows', 'refuses', 'refuses later', 'is truthy'),
      isDecorated: fc.boolean(),
    }),
    { minLength: 2, maxLength: 6 },
  ),
  sets: fc.array(
    fc.record({
      source: fc.constantFrom(...SOURCES),
      owners: fc.uniqueArray(fc.nat(5), { minLength: 1, maxLength: 2 }),
    }),
    { minLength: 2, maxLength: 5 },
  ),
});
type Graph = typeof graphs extends fc.Arbitrary<infer T> ? T : never;

const VERDICTS = { allows: true, refuses: false, 'refuses later': Promise.resolve(false), 'is truthy': 'yes' };

class Id {
  @IsString() id!: string;
}

/** Each source of the tool, the prompt and the resource that are all called `name`. `ran` hears of each use. */
function sourcesOf(name: string, ran: (name: string) => string) {
  function declared() {
    @Service()
    class Items {
      @Tool({ name, task: 'optional' }) tool() {
        return ran(name);
      }
      @Prompt({ name }) prompt(_input: Id) {
        return ran(name);
      }
      @Complete(name, 'id') ids() {
        return [ran(name)];
      }
      @Resource(`${name}://{id}`, { name }) read(_input: Id) {
        return ran(name);
      }
      @ListResources(`${name}://{id}`) list() {
        return { resources: [{ uri: `${name}://1`, name: ran(name) }] };
      }
    }
    return Items;
  }
  function addTo(catalog: Pick<Catalog, 'add'>) {
    const handler = () => ran(name);
    catalog.add({ kind: 'tool', name, task: 'optional', handler });
    catalog.add({ kind: 'prompt', name, input: Id, handler });
    catalog.add({ kind: 'resource', name, uri: `${name}://1`, handler });
  }
  @Service()
  class Adder {
    constructor(readonly catalog: Catalog) {}
    @OnStart() add() {
      addTo(this.catalog);
    }
  }
  @Service({ scope: 'session' })
  class SessionAdder {
    constructor(catalog: SessionCatalog) {
      addTo(catalog);
    }
  }
  const server = () => {
    const made = new McpServer({ name, version: '1' });
    made.registerTool(name, {}, () => ({ content: [{ type: 'text', text: ran(name) }] }));
    made.registerPrompt(name, {}, () => ({ messages: [{ role: 'user', content: { type: 'text', text: ran(name) } }] }));
    made.registerResource(name, `${name}://1`, {}, ({ href }) => ({ contents: [{ uri: href, text: ran(name) }] }));
    return made;
  };
  return { declared, Adder, SessionAdder, server };
}

@Service()
class Gateway {
  constructor(readonly discovery: Discovery) {}
  @Tool() nested({ id }: Id, ctx: Context) {
    return this.discovery.callTool(id, {}, ctx);
  }
  @Tool() async search(_input: Id, ctx: Context) {
    return (await this.discovery.list(ctx)).map(({ name }) => name).join();
  }
}

function build({ modules, sets }: Graph) {
  const used = new Set<string>();
  const parts = modules.map(() => ({ imports: [] as any[], providers: [] as any[] }));
  const overrides: any[] = [];
  // A module imports only later ones, and the root imports those that nobody else does.
  const importsOf = (at: number) => modules[at].imports.filter((other) => other > at && other < modules.length);
  const refuses = (at: number): boolean =>
    (modules[at].guard ?? 'allows') !== 'allows' ||
    modules.some((_, other) => importsOf(other).includes(at) && refuses(other));

  const items = sets.map(({ source, owners: wanted }, index) => {
    const name = `item${index}`;
    const { declared, Adder, SessionAdder, server } = sourcesOf(name, (one) => (used.add(one), one));
    const all = [...new Set(wanted.map((at) => at % modules.length))];
    // A module with exports has an instance of its own, whose items would be there twice.
    const owners = source !== 'mount' && all.some((at) => modules[at].isClosed) ? all.slice(0, 1) : all;
    const [Items, StandIn, mounted] = [declared(), declared(), source === 'mount' && mount({ server })];
    for (const at of owners) {
      const user = { provide: `${name} in ${at}`, inject: [Adder], useFactory: () => at };
      if (mounted) parts[at].imports.push(mounted);
      else
        parts[at].providers.push({ catalog: Adder, unlisted: user, session: SessionAdder }[source as string] ?? Items);
    }
    if (source === 'replaced') overrides.push({ provide: Items, useClass: StandIn });
    if (source === 'alias') overrides.push(StandIn, { provide: Items, useExisting: StandIn });
    return { name, isRefused: owners.some(refuses) };
  });

  const made: any[] = [];
  for (const [at, { isClosed, guard, isDecorated }] of [...modules.entries()].reverse()) {
    const guards = guard
      ? [
          class {
            canActivate = () => VERDICTS[guard] as boolean;
          },
        ]
      : [];
    const imports = [...importsOf(at).map((other) => made[other]), ...parts[at].imports];
    made[at] = defineModule({
      ...parts[at],
      imports,
      ...(isClosed && { exports: [] }),
      ...(!isDecorated && { guards }),
    });
    if (isDecorated) UseGuards(...guards)(made[at]);
  }
  const orphans = made.filter((_, at) => !modules.some((_, other) => importsOf(other).includes(at)));
  return { root: defineModule({ imports: orphans, providers: [Gateway] }), overrides, items, used };
}

type Request = (method: string, params?: any) => Promise<any>;

/** For each way of reaching an item, whether it got through. */
async function reach(request: Request, name: string) {
  const lists = async (method: string, field: string) =>
    (await request(method))[field].some((one: any) => one.name === name);
  const gives = (method: string, params: object) =>
    request(method, params).then(
      (result) => JSON.stringify(result).includes(`"${name}"`),
      () => false,
    );
  const completion = { ref: { type: 'ref/prompt', name }, argument: { name: 'id', value: '' } };
  return {
    toolListed: await lists('tools/list', 'tools'),
    promptListed: await lists('prompts/list', 'prompts'),
    resourceListed: await lists('resources/list', 'resources'),
    called: await gives('tools/call', { name }),
    got: await gives('prompts/get', { name, arguments: { id: '1' } }),
    read: await gives('resources/read', { uri: `${name}://1` }),
    completed: await request('completion/complete', completion).then(
      () => true,
      () => false,
    ),
    nested: await gives('tools/call', { name: 'nested', arguments: { id: name } }),
    searched: textOf(await request('tools/call', { name: 'search', arguments: { id: '' } }))
      .split(',')
      .includes(name),
  };
}

const everyWay = (ways: object, value: boolean) => Object.fromEntries(Object.keys(ways).map((way) => [way, value]));

/** Counts the cases of each kind, so that a generator which made none of one would fail. */
async function forGraphs(numRuns: number, check: (built: ReturnType<typeof build>) => Promise<void>) {
  const verdicts = new Set<boolean>();
  const property = fc.asyncProperty(graphs, async (graph) => {
    const built = build(graph);
    await check(built);
    for (const { name, isRefused } of built.items) {
      verdicts.add(isRefused);
      expect(built.used.has(name)).toBe(!isRefused);
    }
  });
  await fc.assert(property, { seed: 11, numRuns });
  expect(verdicts.size).toBe(2);
}

test.each(ERAS)('an item is reached in %s exactly if no module above it refuses', (protocolVersion) =>
  forGraphs(runs(300), async ({ root, overrides, items }) => {
    await using app = await start(root, { protocolVersion, providers: overrides, tasks: true });
    for (const { name, isRefused } of items) {
      const uri = `${name}://1`;
      const subscribed =
        protocolVersion === LEGACY
          ? app.request('resources/subscribe', { uri }).then(
              () => true,
              () => false,
            )
          : listensTo(app, uri);
      const ways = { subscribed: await subscribed, ...(await reach(app.request, name)) };
      expect(ways).toEqual(everyWay(ways, !isRefused));
    }
  }),
);

async function listensTo(app: any, uri: string): Promise<boolean> {
  const controller = new AbortController();
  app.notifications.length = 0;
  const listening = app.request(
    'subscriptions/listen',
    { notifications: { resourceSubscriptions: [uri] } },
    controller,
  );
  const { params } = await until(() => app.notifications.find(({ method }: any) => method.endsWith('acknowledged')));
  controller.abort();
  await listening.catch(() => undefined);
  return params.notifications.resourceSubscriptions?.includes(uri) ?? false;
}

test.each(ERAS)('and through the bridge, by an agent that speaks %s', (era) =>
  forGraphs(runs(30), async ({ root, overrides, items }) => {
    const overHttp = { ...V1, agentCapabilities: { mcpCapabilities: { http: true } } };
    const { client, newSession } = await withRawAgent(overHttp, { module: root, providers: overrides });
    const [{ url, headers }] = (await newSession()).servers;
    const requestInit = { headers: { authorization: headers[0].value } };
    const agent = await officialClient(new StreamableHTTPClientTransport(new URL(url), { requestInit }), era);
    for (const { name, isRefused } of items) {
      const ways = await reach((method, params) => agent.request({ method, params } as never), name);
      expect(ways).toEqual(everyWay(ways, !isRefused));
    }
    await agent.close();
    await client.close();
  }),
);
