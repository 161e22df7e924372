import { type Context, defineModule, OnStart, Service, Session, SessionCatalog } from 'ferrule';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Gives each session a tool for each npm script of its workspace. Only ACP has one, so MCP gets `folder`. */
export function workspaceScripts(folder = process.cwd()) {
  @Service({ scope: 'session' })
  class Scripts {
    constructor(
      private readonly session: Session,
      private readonly catalog: SessionCatalog,
    ) {}

    @OnStart() async offer(): Promise<void> {
      const cwd = this.session.cwd ?? folder;
      const file = join(cwd, 'package.json');
      const text = existsSync(file) ? new TextDecoder().decode(await readFile(file)) : '{}';
      const { scripts = {} } = JSON.parse(text) as { scripts?: Record<string, string> };
      for (const [script, description] of Object.entries(scripts)) {
        const handler = async (_input: unknown, ctx: Context) =>
          (await ctx.confirm(`Run ${script}: ${description}?`))
            ? (await promisify(execFile)('npm', ['run', '--silent', '--', script], { cwd, signal: ctx.signal })).stdout
            : 'Not run.';
        this.catalog.add({ kind: 'tool', name: `npm_${script.replace(/[^\w-]/g, '--')}`, description, handler });
      }
    }
  }
  return defineModule({ providers: [Scripts] });
}
