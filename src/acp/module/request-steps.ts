// What stands around the handlers of the client's requests: a session's scope, its menu, and the wait for its turn.
import type { Step } from '../../router/attempt.js';
import { andThen, type Awaitable, recovering } from '../../util/awaitable.js';
import { isObject, valueAt } from '../../util/json.js';
import { isGone, SET_UPS, TEAR_DOWNS, unknownSession } from '../messages.js';
import { promptStep } from '../turns/prompts.js';
import { AcpCall } from './call.js';
import { PromptCall } from './prompt-call.js';
import { AcpSession, sessionFrom } from './session.js';

/** Runs `after` when a step has ended, whether or not it failed. */
const finishing =
  (step: Step, after: (error: unknown, result?: unknown) => Awaitable<void>): Step =>
  (params, attempt) =>
    andThen(
      recovering(
        () => step(params, attempt),
        (error) => andThen(after(error), () => Promise.reject(error as Error)),
      ),
      (result) => andThen(after(undefined, result), () => result),
    );

const changing =
  (step: Step, change: (result: unknown) => unknown): Step =>
  (params, attempt) =>
    andThen(step(params, attempt), change);

function hasOwnMenu({ endpoint }: AcpCall): boolean {
  const { commands, options } = endpoint.app.router.turns;
  return commands.size + options.size > 0;
}

function setUpStep(call: AcpCall, session: AcpSession, chain: Step): Step {
  const { endpoint, method } = call;
  const { menu } = session;
  if (isObject(call.params)) session.setUpParams = call.params;
  const conversation = call.sessionId === undefined ? undefined : session.conversationOf(call.sessionId);
  const withMenu: Step = (params, attempt) =>
    menu.addOwn(call).then(() => chain(menu.takeInitialValues(params), attempt));
  const step = hasOwnMenu(call) && !session.parent ? withMenu : chain;
  const started: Step = (params, attempt) => {
    if (conversation) conversation.isSettingUp = true;
    return andThen(session.scope.start(), () => step(params, attempt));
  };
  const settled = finishing(started, (error, result) => {
    if (conversation) conversation.isSettingUp = false;
    if (!error) endpoint.sawReply(call, result);
    return endpoint.sessions.settle(session, !error, call);
  });
  return changing(settled, (result) => menu.inReply(method, result));
}

/** The options that a session would start with are those of services that live only for this request. */
async function withStartingMenu({ endpoint, method, params }: AcpCall, reply: unknown): Promise<unknown> {
  const session = new AcpSession(endpoint, endpoint.app.scope.forSession(sessionFrom(undefined, params)));
  const call = new AcpCall(endpoint, 'client', method, params, session);
  try {
    await call.run(() => session.menu.addOwn(call), undefined);
    return session.menu.inReply(method, reply);
  } finally {
    await session.scope.stop();
  }
}

/** The whole chain of a request from the client, given that of its handlers. */
export function requestStep(call: AcpCall, chain: Step): Step {
  const { endpoint, method, session, sessionId, params } = call;
  if (method === 'session/list') return changing(chain, (reply) => endpoint.subSessions.leaveOut(reply));
  if (method === 'session/options' && hasOwnMenu(call))
    return changing(chain, (reply) => (session ? session.menu.inReply(method, reply) : withStartingMenu(call, reply)));
  if (call instanceof PromptCall) {
    const isUnknown = !session && endpoint.position === 'agent' && sessionId !== undefined;
    return isUnknown ? () => Promise.reject(unknownSession(sessionId)) : promptStep(call, chain);
  }
  if (!session) return chain;
  if (SET_UPS.has(method)) return setUpStep(call, session, chain);
  if (sessionId !== session.id) return chain;
  if (TEAR_DOWNS.has(method))
    return finishing(chain, (error) => (isGone(error) ? endpoint.sessions.end(session, call) : undefined));
  if (method === 'session/set_config_option') return changing(chain, (reply) => session.menu.inReply(method, reply));
  if (method === 'session/set_mode')
    return finishing(chain, (error) => (error ? undefined : session.menu.noteMode(valueAt(params, 'modeId'))));
  return chain;
}
