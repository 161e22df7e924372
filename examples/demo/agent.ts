// An ACP agent with no model. Its prompt names a tool and gives the arguments: `search {"query":"bread"}`.
// Like any other agent, it knows only the MCP servers that `session/new` hands it.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import {
  type AcpContext,
  createAgent,
  Module,
  type Next,
  OnRequest,
  OnStop,
  type Params,
  type Result,
  Service,
} from 'ferrule';

const INFO = { name: 'demo-agent', version: '1.0.0' };

@Service()
class Greeter {
  @OnRequest('initialize', { protocol: 'acp' })
  async initialize(_params: Params<'initialize', 'acp'>, _ctx: AcpContext, next: Next<'initialize', 'acp'>) {
    const greeting = await next();
    return { ...greeting, agentCapabilities: { ...greeting.agentCapabilities, mcpCapabilities: { http: true } } };
  }
}

@Service({ scope: 'session' })
class ToolCaller {
  readonly #clients: Client[] = [];
  readonly #byTool = new Map<string, Client>();

  @OnRequest('session/new')
  async connect({ mcpServers }: Params<'session/new'>, _ctx: AcpContext, next: Next<'session/new'>) {
    for (const server of mcpServers) {
      if (!('type' in server) || server.type !== 'http') continue;
      const headers = Object.fromEntries(server.headers.map(({ name, value }) => [name, value]));
      const client = new Client(INFO);
      this.#clients.push(client);
      await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } }));
      for (const { name } of (await client.listTools()).tools) this.#byTool.set(name, client);
    }
    return next();
  }

  @OnRequest('session/prompt')
  async prompt({ prompt }: Params<'session/prompt'>, ctx: AcpContext): Promise<Result<'session/prompt'>> {
    const [name = '', ...json] = textOf(prompt).split(' ');
    const client = this.#byTool.get(name);
    if (client) {
      const args = JSON.parse(json.join(' ') || '{}') as Record<string, unknown>;
      const { content } = await client.callTool({ name, arguments: args }, { signal: ctx.signal });
      await ctx.say(textOf(content));
    } else await ctx.say(`My tools are: ${[...this.#byTool.keys()].join(', ')}.`);
    return { stopReason: 'end_turn' };
  }

  @OnStop()
  async disconnect() {
    await Promise.all(this.#clients.map((client) => client.close()));
  }
}

const textOf = (blocks: { type: string; text?: string }[]) => blocks.map(({ text }) => text).join('');

@Module({ ...INFO, providers: [Greeter, ToolCaller] })
class AgentModule {}

await createAgent(AgentModule).listen();
