import { Module, mount, type MountOptions, UseGuards } from 'ferrule';
import { openapi } from 'ferrule/openapi';
import { toolSearch } from 'ferrule/search';
import { Access, RoleGuard } from './access.js';
import { Audit, AUDIT_LOG } from './audit.js';

/** Where the upstreams are, and the gateway's own keys to them. */
export interface Settings {
  shopUrl: string;
  shopKey: string;
  crmUrl: string;
  crmKey: string;
  notesCommand: NonNullable<MountOptions['command']>;
  auditLog: string;
}

const bearer = (key: string) => ({ authorization: `Bearer ${key}` });

/** A REST API and two MCP servers, behind one guard, one audit log and one search. */
export function gateway({ shopUrl, shopKey, crmUrl, crmKey, notesCommand, auditLog }: Settings) {
  const document = new URL('./shop.yaml', import.meta.url);

  @Access({ read: ['support'], write: ['manager'] })
  @Module({ imports: [openapi({ document, baseUrl: shopUrl, headers: bearer(shopKey), prefix: 'shop_' })] })
  class Shop {}

  @Access({ read: ['support', 'manager'], write: ['sales'] })
  @Module({ imports: [mount({ url: crmUrl, headers: bearer(crmKey), prefix: 'crm_', optional: true })] })
  class Crm {}

  @Access({ read: ['sales'], write: ['support', 'manager'] })
  @Module({ imports: [mount({ command: notesCommand, prefix: 'notes_' })] })
  class Notes {}

  @UseGuards(RoleGuard)
  @Module({
    name: 'gateway',
    version: '1.0.0',
    instructions: "Search for tools on the shop's orders, its customers and the team's notes.",
    imports: [Shop, Crm, Notes, toolSearch()],
    providers: [Audit, { provide: AUDIT_LOG, useValue: auditLog }],
  })
  class Gateway {}
  return Gateway;
}
