import { type Context, NoInput, Service, Tool } from 'ferrule';
import { start } from '../support/apps.js';

/** The result of a tool with this body. */
export async function resultOf(body: (ctx: Context) => unknown, options = {}) {
  @Service()
  class Subject {
    @Tool() run(_: NoInput, ctx: Context) {
      return body(ctx);
    }
  }
  return (await start([Subject], options)).callTool('run');
}
