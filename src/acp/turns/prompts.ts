// What comes before the handlers of `session/prompt`: the wait for its turn, and then the slash commands.
import type { NextTurn } from '../../api/turns.js';
import type { Attempt, Step } from '../../router/attempt.js';
import type { TurnLink } from '../../router/call.js';
import { notAllowed, passesGuards, type Target } from '../../router/target.js';
import { andThen, type Awaitable, unlessAborted } from '../../util/awaitable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { idempotencyKeyOf } from '../agent/turn-runner.js';
import { SET_UPS, unknownSession } from '../messages.js';
import type { PromptCall } from '../module/prompt-call.js';
import type { AcpSession } from '../module/session.js';
import { type TurnMethod, WrappedTurn } from './wrapped-turn.js';

interface Typed {
  readonly target: Target;
  /** The text after the command's name. */
  readonly rest: string;
  /** The blocks that are not text, such as the files that the user mentioned. */
  readonly attachments: unknown[];
}

const textOf = (block: unknown) => (valueAt(block, 'type') === 'text' ? valueAt(block, 'text') : undefined);

/** The command that a prompt begins with, if it is one of the module's. */
function commandIn({ endpoint, params }: PromptCall): Typed | undefined {
  const prompt = valueAt(params, 'prompt');
  const blocks: unknown[] = Array.isArray(prompt) ? prompt : [];
  const [first = '', ...later] = blocks.map(textOf).filter((text) => typeof text === 'string');
  const [typed = '', name = ''] = /^\s*\/(\S+)/.exec(first) ?? [];
  const target = endpoint.app.router.turns.commands.get(name)?.target;
  if (!target) return undefined;
  const parts = [first.slice(typed.length), ...later].map((text) => text.trim());
  return {
    target,
    rest: parts.filter((text) => text !== '').join(' '),
    attachments: blocks.filter((block) => textOf(block) === undefined),
  };
}

function wrap(
  call: PromptCall,
  link: TurnLink,
  params: unknown,
  attempt: Attempt,
  method: TurnMethod,
): Promise<unknown> {
  const { session, sessionId } = call;
  if (!session || sessionId === undefined) throw unknownSession(sessionId);
  return new WrappedTurn(call, session.conversationOf(sessionId), link, params as JsonObject, attempt).run(method);
}

/** Runs an `@OnTurn` method in its place in the chain. */
export function wrapTurn(call: PromptCall, link: TurnLink, params: unknown, attempt: Attempt): Promise<unknown> {
  return wrap(call, link, params, attempt, (own, next) => link.target.invoke(valueAt(params, 'prompt'), own, next));
}

/** Commands stand before every handler, so that what they send on meets them all, and only the editor's text is one. */
function commandStep(call: PromptCall, { target, rest, attachments }: Typed, chain: Step): Step {
  const link = { target, rest: chain, place: { where: target.where, position: -1, wrapsItem: false } };
  const method: TurnMethod = async (attempt, next) => {
    const withAttachments: NextTurn = (prompt) =>
      next(typeof prompt === 'string' ? ([prompt, ...attachments.splice(0)] as string[]) : prompt);
    const returned = await target.invoke(rest, attempt, withAttachments);
    if (typeof returned !== 'string') return returned;
    return call.context(attempt, target.owner, target.item).say(returned);
  };
  return (params, attempt) =>
    andThen(passesGuards(target, attempt), (isAllowed) => {
      if (!isAllowed) throw notAllowed(target.item.name);
      return wrap(call, link, params, attempt, method);
    });
}

/** The earlier requests that a prompt must not overtake. A wrapped turn shares the agent with no other. */
function awaitedBy(call: PromptCall, session: AcpSession): Promise<void>[] {
  const [calls, { prompts }] = [[...session.calls], session];
  const setUps = calls.slice(0, calls.indexOf(call)).filter(({ method }) => SET_UPS.has(method));
  const turns = prompts
    .slice(0, prompts.indexOf(call))
    .filter(({ sessionId, isWrapped }) => sessionId === call.sessionId && (isWrapped || call.isWrapped));
  return [...setUps, ...turns].map((other) => session.whenOver(other));
}

function whenItsTurn(call: PromptCall, session: AcpSession, sessionId: string): Awaitable<void> {
  const earlier = awaitedBy(call, session);
  const conversation = session.conversationOf(sessionId);
  const isAgentBusy = () => call.isWrapped && conversation.isAgentBusy;
  if (earlier.length === 0 && session.hooks?.haveRun !== false && !isAgentBusy()) return call.beginTurn();
  const { signal } = call.attempt;
  // The editor's answers to the turn before must not queue behind this.
  call.leaveQueue();
  return (async () => {
    await unlessAborted(Promise.all(earlier), signal);
    if (session.hooks) await unlessAborted(session.hooks.run(), signal);
    if (isAgentBusy()) await conversation.whenAgentIdle(signal);
    await call.beginTurn();
  })();
}

/** The whole chain of a prompt, given that of its handlers. */
export function promptStep(call: PromptCall, chain: Step): Step {
  const { endpoint, session, sessionId } = call;
  if (endpoint.position === 'client' || session?.parent || endpoint.app.router.turns.all.length === 0)
    return (params, attempt) => andThen(call.beginTurn(), () => chain(params, attempt));
  const typed = commandIn(call);
  const step = typed ? commandStep(call, typed, chain) : chain;
  if (!session || sessionId === undefined) return step;
  call.isWrapped = typed !== undefined || endpoint.app.router.turns.wrapsTurns;
  return (params, attempt) => {
    const key = call.isWrapped && endpoint.protocol === 'acp2' ? idempotencyKeyOf(params) : undefined;
    const { accepted } = session.conversationOf(sessionId);
    const retried = () => (key !== undefined && accepted.has(key) ? { messageId: accepted.get(key) } : undefined);
    const start = () =>
      andThen(step(params, attempt), (reply) => {
        const messageId = valueAt(reply, 'messageId');
        if (key !== undefined && typeof messageId === 'string') accepted.set(key, messageId);
        return reply;
      });
    return retried() ?? andThen(whenItsTurn(call, session, sessionId), () => retried() ?? start());
  };
}
