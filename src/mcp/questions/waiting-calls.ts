import type { Context } from '../../api/context.js';
import type { Limits } from '../../api/limits.js';
import type { RequestServices } from '../../router/request-services.js';
import type { Awaitable } from '../../util/awaitable.js';
import type { JsonObject } from '../../util/json.js';
import { type McpAttempt, McpCall } from '../call.js';
import type { HeldRequest } from './held-request.js';
import { HeldRequests } from './held-requests.js';
import { type Memory, Round } from './round.js';

const GONE =
  'The call no longer waits for this answer: it was given up, already answered, or is held by another replica. ' +
  'Its work may be partly done. Check that before you call again.';

/** A tool's call between its rounds. Its questions wait, and it speaks through whichever request is the latest. */
class HeldCall extends McpCall {
  constructor(private readonly held: HeldRequest) {
    const { attempt } = held;
    const { connection, method, params, client, outerScope, origin, exchange, services, round } = attempt.call;
    super(connection, method, params, client, outerScope, origin, exchange);
    const prefix = round.keys.prefixOf(attempt);
    this.services = services;
    this.round = new Round({ questions: [], steps: round.memory.steps }, {}, (question, signal, key) =>
      held.ask({ ...question, key }, signal),
    );
    this.round.keys.adopt(this.attempt, prefix);
    held.whenAborted((reason) => this.abort(reason));
  }

  override get carrier(): McpCall {
    return this.held.call;
  }

  override get parent(): Context | undefined {
    return this.held.attempt.call.parent;
  }
}

/** The calls of tools that have `questions: 'wait'`. */
export class WaitingCalls {
  readonly #held: HeldRequests;

  constructor(limits: Limits) {
    this.#held = new HeldRequests(limits, 'wait', GONE);
  }

  /** Runs a tool once, however many rounds its questions take. */
  async run(attempt: McpAttempt, tool: (attempt: McpAttempt) => Awaitable<JsonObject>): Promise<JsonObject> {
    if (attempt.call.round.canWait) return tool(attempt);
    const { result } = await this.#held.run(attempt, async (held) => {
      const call = new HeldCall(held);
      try {
        return { result: await call.run((_params, inner) => tool(inner), undefined) };
      } finally {
        held.attempt.call.round.learn(call.round.memory);
      }
    });
    return result as JsonObject;
  }

  /** The request services that an earlier round of a call has left waiting. */
  servicesFor(memory: Memory): RequestServices | undefined {
    const services = this.#held.heldFor(memory)?.attempt.call.services;
    return services?.isHeld ? services : undefined;
  }

  /** Aborts the calls that wait. Resolves when they have ended. */
  close(): Promise<unknown> {
    return this.#held.close();
  }
}
