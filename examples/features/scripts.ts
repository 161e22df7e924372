import { type Context, defineModule, Logger, Session, SessionCatalog } from 'ferrule';
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';

async function offerScripts(cwd: string, catalog: SessionCatalog): Promise<void> {
  const text = new TextDecoder().decode(await readFile(`${cwd}/package.json`));
  const { scripts = {} } = JSON.parse(text) as { scripts?: Record<string, unknown> };
  for (const [script, description] of Object.entries(scripts)) {
    if (typeof description !== 'string') continue;
    const handler = async (_input: unknown, ctx: Context) => {
      if (!(await ctx.confirm(`Run ${script}: ${description}?`))) return 'Not run.';
      return (await promisify(execFile)('npm', ['run', '--silent', '--', script], { cwd, signal: ctx.signal })).stdout;
    };
    catalog.add({ kind: 'tool', name: `npm_${script.replace(/[^\w-]/g, '--')}`, description, handler });
  }
}

/** Gives each session a tool for each npm script of its workspace. Only ACP has one, so MCP gets `folder`. */
export function workspaceScripts(folder = process.cwd()) {
  const useFactory = ({ cwd = folder }: Session, catalog: SessionCatalog, logger: Logger) =>
    offerScripts(cwd, catalog).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') logger.warn({}, `${cwd}/package.json: ${String(error)}`);
    });
  const inject = [Session, SessionCatalog, Logger];
  return defineModule({ providers: [{ provide: 'workspace scripts', scope: 'session', inject, useFactory }] });
}
