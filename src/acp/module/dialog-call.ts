import type { RpcError } from '../../api/errors.js';
import { cancelled } from '../../common/errors.js';
import type { Attempt } from '../../router/attempt.js';
import type { Exchange } from '../../rpc/port.js';
import type { Awaitable } from '../../util/awaitable.js';
import { withoutFilledIn } from '../tool-calls.js';
import { AcpCall } from './call.js';
import type { ModuleEndpoint } from './endpoint.js';
import type { AcpSession } from './session.js';

const PERMISSION = 'session/request_permission';

/** An agent's requests that open a dialog, each with the answer that says that its turn has ended. */
export const DIALOGS = new Map<string, () => object>([
  [PERMISSION, () => ({ outcome: { outcome: 'cancelled' } })],
  ['elicitation/create', () => ({ action: 'cancel' })],
]);

/** An agent's question for the user, on its way through a module. */
export class DialogCall extends AcpCall {
  #isWithdrawn = false;

  /** Handlers see a permission request's tool call as it was announced. */
  constructor(
    endpoint: ModuleEndpoint,
    method: string,
    private readonly asked: unknown,
    session: AcpSession | undefined,
    exchange: Exchange,
  ) {
    const params = method === PERMISSION && session ? session.toolCalls.fillIn(asked) : asked;
    super(endpoint, 'agent', method, params, session, exchange);
  }

  override finish(params: unknown, attempt: Attempt): Awaitable<unknown> {
    // The editor has seen no announcement of a sub-session's.
    const isKnown = this.params !== this.asked && !this.session?.parent;
    return super.finish(isKnown ? withoutFilledIn(params, this.params, this.asked) : params, attempt);
  }

  /** Takes the editor's Stop, which ends the permission requests. The editor answers those that it has. */
  cancelTurn(): void {
    if (this.method !== PERMISSION) return;
    this.isTurnCancelled = true;
    this.abort(cancelled());
    if (!this.forwarded || this.endpoint.position === 'client') this.end();
  }

  /** Takes the end of a turn that the editor did not stop, and so would keep the dialog open for. */
  withdraw(): void {
    this.isTurnCancelled = this.#isWithdrawn = true;
    this.abort(cancelled());
    this.end();
    this.forwarded?.cancel();
  }

  protected override settle(exchange: Exchange, error: RpcError | undefined, result: unknown): void {
    if (this.#isWithdrawn || this.hasEndedHere(error)) super.settle(exchange, undefined, DIALOGS.get(this.method)?.());
    else super.settle(exchange, error, result);
  }
}
