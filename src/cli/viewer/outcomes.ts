import { ErrorCode } from '../../api/errors.js';
import { valueAt } from '../../util/json.js';
import { textAt } from './labels.js';
import type { Message } from './messages.js';
import type { Outcome } from './model.js';

/** The errors with which ferrule ends the requests that are still open when their connection closes. */
const NOBODY_ANSWERED =
  /^(The (connection has closed|other end has closed the connection|session has ended|(agent|proxy) ".*" was closed)$|The server shut down before the request ended)/;

const isToolCall = ({ label }: Message) => /^(mcp )?tools\/call$/.test(label);
const isSubscription = ({ label }: Message) => /^(mcp )?subscriptions\/listen$/.test(label);

function outcomeOfReply({ event, payload, partner, label }: Message): Outcome | undefined {
  // In MCP over ACP, MCP's result or error is inside a successful reply.
  const isTunnelled = !partner || partner.event.method === 'mcp/message';
  const error = event.is_error ? (payload ?? {}) : isTunnelled ? valueAt(payload, 'error') : undefined;
  if (error != null) {
    if (NOBODY_ANSWERED.test(textAt(error, 'message') ?? '')) return 'unanswered';
    if (valueAt(error, 'code') !== ErrorCode.cancelled) return 'failed';
    return event.closing ? 'unanswered' : 'cancelled';
  }
  const result = (isTunnelled ? valueAt(payload, 'result') : undefined) ?? payload;
  const isFailedTask =
    label.endsWith('tasks/get') &&
    (valueAt(result, 'status') === 'failed' || valueAt(result, 'result', 'isError') === true);
  return isFailedTask || valueAt(result, 'isError') === true ? 'failed' : undefined;
}

/** How a request ended, if not well. */
export function outcomeOfRequest(request: Message): Outcome | undefined {
  const { partner, end } = request;
  const outcome = partner ? outcomeOfReply(partner) : end ? 'cancelled' : 'unanswered';
  // A subscription stays open until it is no longer wanted.
  return isSubscription(request) && outcome !== 'failed' ? undefined : outcome;
}

/** An agent tells of a tool call that failed, and in ACP v2 of a turn that did, by an update. */
const tellsOfFailure = ({ payload, label }: Message) =>
  (label.startsWith('tool_call') && valueAt(payload, 'update', 'status') === 'failed') ||
  valueAt(payload, 'update', 'stopReason') === 'error';

/** A v2 turn that is still open when its connection closes ends with the same error as a request. */
const isCutOff = ({ payload }: Message) => NOBODY_ANSWERED.test(textAt(payload, 'update', 'error', 'message') ?? '');

/** Finds how each request ended, and for each problem the one message where it began. */
export function findOutcomes(messages: readonly Message[]): void {
  for (const message of messages) {
    if (message.kind === 'request') message.outcome = outcomeOfRequest(message);
    else if (message.kind === 'response')
      message.outcome = message.partner ? message.partner.outcome : outcomeOfReply(message);
    else if (tellsOfFailure(message)) message.outcome = isCutOff(message) ? 'unanswered' : 'failed';
  }

  /** By session, the failed MCP calls of this turn that the agent has not yet told its client of. */
  const untold = new Map<string | undefined, number>();
  for (const message of messages) {
    const { kind, outcome, session, label } = message;
    if (kind === 'request' && label === 'session/prompt') untold.delete(session);
    const isPassedOn = [message.next, message.repeats?.at(-1)].some((sent) => sent?.outcome === outcome);
    if (kind === 'request' && outcome && outcome !== 'failed' && !isPassedOn) message.isCause = true;
    if (kind === 'notification' && outcome === 'unanswered' && message.previous?.outcome !== outcome)
      message.isCause = true;
    if (kind === 'request' || outcome !== 'failed' || message.previous?.outcome === outcome) continue;
    const count = untold.get(session) ?? 0;
    const isRetold = count > 0 && label.startsWith('tool_call');
    if (isRetold || isToolCall(message)) untold.set(session, count + (isRetold ? -1 : 1));
    if (!isRetold) message.isCause = true;
  }
}
