import { EventEmitter, once } from 'node:events';
import { type Context, Module, NoInput, Prompt, Resource, Service, Tool } from 'ferrule';

const ANYTHING = { type: 'object' } as const;

/** A module with one of everything. `wait` stays open until `release`, and `entered` counts its calls. */
export function desk(scopes: string[] = []) {
  const events = new EventEmitter().setMaxListeners(0);
  let count = 0;

  @Service()
  class Desk {
    @Tool()
    whoami(_: NoInput, { auth }: Context) {
      return { ...auth };
    }

    @Tool()
    headers(_: NoInput, { headers }: Context) {
      return { listed: Object.keys(headers), byName: headers.authorization };
    }

    @Tool({ input: ANYTHING })
    take(_input: object) {
      return 'taken';
    }

    @Tool({ input: ANYTHING })
    async wait(_input: object, { signal }: Context) {
      const released = once(events, 'release', { signal });
      signal.addEventListener('abort', () => events.emit('aborted'));
      count++;
      events.emit('entered');
      await released;
      return 'released';
    }

    @Tool()
    flood(_: NoInput, ctx: Context) {
      const text = 'x'.repeat(1_000_000);
      for (let sent = 0; sent < 30; sent++) void ctx.notify('notifications/flood', { text });
    }

    @Tool()
    async ask(_: NoInput, ctx: Context) {
      return (await ctx.confirm('Sure?')) ? 'yes' : 'no';
    }

    @Tool({ task: 'required' })
    report(_: NoInput, { auth }: Context) {
      return `the secret of ${auth?.subject}`;
    }

    @Tool({ scopes })
    write() {
      return 'written';
    }

    @Resource('file://{name}', { scopes })
    file() {
      return 'contents';
    }

    @Prompt({ scopes })
    brief() {
      return 'briefing';
    }
  }

  @Module({ name: 'desk', providers: [Desk] })
  class DeskModule {}

  return {
    module: DeskModule,
    release: () => events.emit('release'),
    aborted: () => once(events, 'aborted'),
    async entered(times: number) {
      while (count < times) await once(events, 'entered');
    },
  };
}
