import { Token } from 'typedi';
import { Session } from '../../api/built-ins.js';
import type { Class } from '../../api/schema-source.js';
import { defineModule, OnStop, type Provider } from '../../decorators/module.js';
import { ItemSupplier } from '../../mcp/feature.js';
import type { Mount } from './mount.js';
import { checkMountOptions, type MountOptions } from './options.js';

/** Tells a mount when a session ends. */
class MountSession {
  constructor(
    private readonly mounted: Mount,
    private readonly session: Session,
  ) {}

  @OnStop()
  stop(): Promise<void> {
    return this.mounted.endSession(this.session);
  }
}

/** A module for `imports`, which adds another MCP server's tools, resources and prompts to the catalog. */
export function mount(options: MountOptions): Class {
  checkMountOptions(options);
  const token = new Token<Mount>('mount');
  const providers: Provider[] = [
    {
      provide: token,
      inject: [ItemSupplier],
      useFactory: async (supplier: ItemSupplier) => new (await import('./mount.js')).Mount(options, supplier),
    },
  ];
  if (options.server) {
    providers.push({
      provide: new Token('mount session'),
      scope: 'session',
      inject: [token, Session],
      useFactory: (mounted: Mount, session: Session) => new MountSession(mounted, session),
    });
  }
  return defineModule({ providers });
}
