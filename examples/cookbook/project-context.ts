// Gives the agent the project's notes with the first prompt of each session.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type AcpContext, Module, type NextTurn, OnSession, OnTurn, Service, type TurnPrompt } from 'ferrule';

@Service({ scope: 'session' })
class ProjectContext {
  private unsent: string[] = [];

  @OnSession()
  async read(ctx: AcpContext) {
    const file = join(ctx.session?.cwd ?? '.', 'NOTES.md');
    this.unsent = existsSync(file) ? [`The project's notes:\n${await readFile(file, 'utf8')}`] : [];
  }

  @OnTurn()
  async add(prompt: TurnPrompt, _ctx: AcpContext, next: NextTurn) {
    await next([...prompt, ...this.unsent]);
    this.unsent = [];
  }
}

@Module({ name: 'project-context', version: '1.0.0', providers: [ProjectContext] })
export default class ProjectContextModule {}
