import { type AcpContext, OnNotification, OnRequest, type Params, type Result } from 'ferrule';

declare module 'ferrule' {
  interface McpRequests {
    'notes/count': { params: { folder: string }; result: { count: number } };
  }
  interface AcpNotifications {
    '_notes/saved': { params: { id: string } };
  }
}

export class Custom {
  @OnRequest('notes/count', { protocol: 'mcp' })
  count({ folder }: Params<'notes/count'>): Result<'notes/count'> {
    return { count: folder.length };
  }

  @OnNotification('_notes/saved', { protocol: 'acp' })
  saved({ id }: Params<'_notes/saved'>, ctx: AcpContext) {
    ctx.log.info(id);
  }

  // @ts-expect-error wrong params
  @OnRequest('notes/count', { protocol: 'mcp' })
  wrongParams({ folder }: { folder: number }) {
    return { count: folder };
  }

  // @ts-expect-error wrong result
  @OnRequest('notes/count', { protocol: 'mcp' })
  wrongResult() {
    return { count: 'many' };
  }

  // @ts-expect-error added to MCP only
  @OnRequest('notes/count', { protocol: 'acp' })
  wrongProtocol() {
    return { count: 1 };
  }
}
