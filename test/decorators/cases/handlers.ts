import { type AcpContext, type Context, type Next, OnNotification, OnRequest, type Params, type Result } from 'ferrule';

export class Fitting {
  @OnRequest('tools/call')
  passOn(params: Params<'tools/call'>, _ctx: Context, next: Next<'tools/call'>) {
    return next({ ...params, name: params.name.trim() });
  }

  @OnRequest('session/prompt')
  async answer(params: Params<'session/prompt'>, ctx: AcpContext): Promise<Result<'session/prompt'>> {
    await ctx.say(params.sessionId);
    return { stopReason: 'end_turn' };
  }

  @OnRequest('tools/list')
  protected shorter() {
    return { tools: [] };
  }

  @OnRequest('initialize', { protocol: 'acp' })
  shared(_params: Params<'initialize', 'acp'>, _ctx: AcpContext, next: Next<'initialize', 'acp'>) {
    return next();
  }

  @OnRequest('*')
  everything(_params: Params<'*'>, _ctx: Context | AcpContext, next: Next<'*'>) {
    return next();
  }

  @OnNotification('session/update')
  drop(params: Params<'session/update'>) {
    return params.update.sessionUpdate === 'agent_thought_chunk' ? null : undefined;
  }
}

export class WrongName {
  // @ts-expect-error a misspelt name
  @OnRequest('tools/lsit')
  misspelt() {
    return { tools: [] };
  }

  // @ts-expect-error a notification is not a request
  @OnRequest('session/cancel')
  notification() {
    return {};
  }

  // @ts-expect-error a request is not a notification
  @OnNotification('tools/call')
  request() {}

  // @ts-expect-error MCP has no such method
  @OnRequest('session/new', { protocol: 'mcp' })
  otherProtocol() {
    return { sessionId: 'a' };
  }
}

export class WrongParams {
  // @ts-expect-error another method's params
  @OnRequest('session/new')
  other(params: Params<'session/prompt'>) {
    return { sessionId: params.sessionId };
  }

  // @ts-expect-error an ACP handler does not get MCP's context
  @OnRequest('session/new')
  context(_params: Params<'session/new'>, _ctx: Context) {
    return { sessionId: 'a' };
  }

  // @ts-expect-error a notification has no next
  @OnNotification('session/cancel')
  extra(_params: Params<'session/cancel'>, _ctx: AcpContext, _next: () => void) {}

  @OnRequest('session/new')
  forward(_params: Params<'session/new'>, _ctx: AcpContext, next: Next<'session/new'>) {
    // @ts-expect-error next takes the method's params
    return next({ cwd: 1 });
  }
}

export class WrongResult {
  // @ts-expect-error not a stop reason
  @OnRequest('session/prompt')
  async literal() {
    return { stopReason: 'done' as const };
  }

  // @ts-expect-error a request needs a result
  @OnRequest('tools/list')
  nothing() {}

  // @ts-expect-error a notification's handler returns params, null or nothing
  @OnNotification('session/cancel')
  text() {
    return 'dropped';
  }
}
