// A server for the tests that need a process. Its argument is its options, and a `port` among them means HTTP.
import { once } from 'node:events';
import { type Context, createServer, Module, NoInput, OnStop, Service, Tool } from 'ferrule';

@Service()
class Child {
  @Tool({ input: { type: 'object' } })
  take(_input: object) {
    return 'taken';
  }

  @Tool()
  async wait(_: NoInput, ctx: Context) {
    const released = once(process.stdin, 'data');
    await ctx.progress(1);
    await released;
    return 'released';
  }

  @Tool()
  hang() {
    return new Promise(() => undefined);
  }

  @OnStop()
  stop() {
    console.error('stopped');
  }
}

@Module({ providers: [Child] })
class ChildModule {}

const { port, ...options } = JSON.parse(process.argv[2]!);
const server = createServer(ChildModule, options);
if (port === undefined) await server.listen();
else console.log((await server.listen({ port })).url);
