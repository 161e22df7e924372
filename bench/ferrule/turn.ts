// A proxy that wraps each turn, and rewrites its text. Usage: turn.js <agent command...>
import {
  type AcpContext,
  createServer,
  Module,
  type NextTurn,
  OnText,
  OnTurn,
  Service,
  type TurnPrompt,
} from 'ferrule';

@Service({ scope: 'session' })
class Shouter {
  @OnTurn()
  async wrap(_prompt: TurnPrompt, _ctx: AcpContext, next: NextTurn) {
    return await next();
  }

  @OnText()
  async *shout(chunks: AsyncIterable<string>) {
    for await (const chunk of chunks) yield chunk.toUpperCase();
  }
}

@Module({ name: 'bench', providers: [Shouter] })
class AppModule {}

await createServer(AppModule).wrap(process.argv.slice(2));
