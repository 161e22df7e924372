// Starts two questions and awaits them in turn. With the argument "stray", a rejection of its own follows.
import { type Context, Module, NoInput, Service, Tool } from 'ferrule';
import { createTestApp } from 'ferrule/testing';

@Service()
class Asker {
  @Tool()
  async both(_: NoInput, ctx: Context) {
    const ask = async (message: string) => await ctx.confirm(message);
    const [a, b] = [ask('A?'), ask('B?')];
    return [await b, await a];
  }
}

@Module({ providers: [Asker] })
class AppModule {}

const app = await createTestApp(AppModule, { confirm: true });
console.log(JSON.stringify((await app.callTool('both')).structuredContent));
await app.close();
if (process.argv[2] === 'stray') void Promise.reject(new Error('a fault of its own'));
