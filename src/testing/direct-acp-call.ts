import { SET_UPS, unknownSession } from '../acp/messages.js';
import { AcpCall } from '../acp/module/call.js';
import type { ModuleEndpoint } from '../acp/module/endpoint.js';
import { AcpSession } from '../acp/module/session.js';
import type { AcpContext, TurnWork } from '../api/context.js';
import type { StopReason } from '../api/methods.js';
import { onAbort } from './on-abort.js';

/** A real ACP call that no router runs, since the test calls the method. */
export class DirectAcpCall extends AcpCall {
  /** `records` gets the work that is given to `accept`, and the reasons that are given to `endTurn`. */
  constructor(
    endpoint: ModuleEndpoint,
    { method, session, signal }: Pick<AcpContext, 'method' | 'session' | 'signal'>,
    private readonly records: { turns: Promise<unknown>[]; stopReasons: StopReason[] },
  ) {
    const state = session && new AcpSession(endpoint, endpoint.app.scope.forSession(session));
    super(endpoint, 'client', method, session && { sessionId: session.id ?? 'test-session' }, state);
    if (state && SET_UPS.get(method)?.namesSession === false) state.heldUpdates = [];
    if (state) state.endTurn = (stopReason) => void records.stopReasons.push(stopReason);
    onAbort(signal, (reason) => this.abort(reason));
  }

  accept(work: TurnWork): { messageId: string } {
    if (!this.session) throw unknownSession(this.sessionId);
    return { messageId: `message-${this.records.turns.push(Promise.resolve().then(async () => work()))}` };
  }
}
