import { ErrorCode, RpcError } from '../api/errors.js';
import type { Protocol, Side } from '../api/methods.js';
import { needsSession } from '../container/recipe.js';
import type { ServedClass } from '../container/service-checks.js';
import { andThen } from '../util/awaitable.js';
import { isObject } from '../util/json.js';
import { type Attempt, nextOf, type Step } from './attempt.js';
import { finishCall } from './call.js';
import type { BoundPlan } from './plans.js';
import { notAllowed, passesGuards, type Target } from './target.js';
import type { Definition, MessageKind } from './vocabulary.js';

/** An `@OnRequest`, `@OnNotification` or `@OnTurn` method, with its defaults filled in. */
export interface Handler {
  readonly kind: MessageKind;
  readonly method: string;
  readonly protocols: readonly Protocol[];
  readonly from: Side | undefined;
  /** Whether it also runs for the requests that the app makes to itself. */
  readonly hearsNested: boolean;
  readonly target: Target;
  readonly service: ServedClass;
  readonly input: BoundPlan | undefined;
  readonly wrapsTurn?: boolean;
}

/** The handlers of one method, composed. */
export interface Chain {
  readonly handlers: readonly Handler[];
  /** Ends in `call.finish`, unless a handler answers or drops the message. */
  readonly run: Step;
}

/** What comes before a handler's method: its session, its guards and its `input`. */
function admit(
  { target, input }: Handler,
  skip: Step,
  body: (checked: unknown, params: unknown, attempt: Attempt) => unknown,
): Step {
  const guardsNeedSession = target.guards.some(needsSession);
  return (params, attempt) => {
    const { call } = attempt;
    if (target.needsSession && !call.admitsSessionHandlers()) return skip(params, attempt);
    // A guard is never skipped: without the session that it needs, it refuses.
    const allowed = (!guardsNeedSession || call.admitsSessionHandlers()) && passesGuards(target, attempt);
    return andThen(allowed, (passed) => {
      if (!passed) throw notAllowed(call.method);
      return andThen(input ? input.run(params, attempt) : params, (checked) => body(checked, params, attempt));
    });
  };
}

function requestLink(rest: Step, handler: Handler, position: number): Step {
  const { target } = handler;
  const place = { where: target.where, position, wrapsItem: false };
  if (handler.wrapsTurn) {
    const wrapped = admit(handler, rest, (_checked, params, attempt) =>
      attempt.call.wrapTurn?.({ target, place, rest }, params, attempt),
    );
    return (params, attempt) => (attempt.call.wrapTurn ? wrapped : rest)(params, attempt);
  }
  return admit(handler, rest, (checked, params, attempt) =>
    andThen(target.invoke(checked, attempt, nextOf(rest, params, attempt, place)), (result) => {
      if (result !== undefined) return result;
      const { method } = attempt.call;
      throw new Error(`${target.where} returned nothing for ${method}. Return a result, or \`return next()\`.`);
    }),
  );
}

function notificationLink(rest: Step, handler: Handler): Step {
  return admit(handler, rest, (checked, params, attempt) =>
    andThen(handler.target.invoke(checked, attempt), (result) =>
      result === null ? undefined : rest(isObject(result) ? result : params, attempt),
    ),
  );
}

function compose(kind: MessageKind, handlers: readonly Handler[], definition?: Definition): Chain | undefined {
  if (handlers.length === 0) return undefined;
  const first = handlers.reduceRight<Step>(kind === 'request' ? requestLink : notificationLink, finishCall);
  const run: Step = (params, attempt) => {
    const given = params ?? {};
    const fault = definition?.check(given);
    if (fault) throw new RpcError(ErrorCode.invalidParams, `Invalid params for ${attempt.call.method}: ${fault}`);
    return first(given, attempt);
  };
  return { handlers, run };
}

/** A message of the wrong kind would slip past the handlers of the right one. */
function refusal(method: string, rightKind: MessageKind): Chain {
  const run = () => {
    const id = rightKind === 'request' ? 'needs an id' : 'takes no id';
    throw new RpcError(ErrorCode.invalidRequest, `${method} is a ${rightKind}, and ${id}`);
  };
  return { handlers: [], run };
}

/** All the chains for what one side sends in one protocol. */
export class Chains {
  /** Those for the requests that the app makes to itself. */
  readonly nested: Chains;
  readonly #named: Record<MessageKind, Map<string, Chain>> = { request: new Map(), notification: new Map() };
  readonly #others: Record<MessageKind, Chain | undefined>;

  constructor(
    readonly handlers: readonly Handler[],
    definitions: readonly Definition[],
    from: Side,
  ) {
    const hearingNested = handlers.filter(({ hearsNested }) => hearsNested);
    this.nested = hearingNested.length < handlers.length ? new Chains(hearingNested, definitions, from) : this;
    const matching = (kind: MessageKind, method: string) =>
      handlers.filter((handler) => handler.kind === kind && (handler.method === method || handler.method === '*'));
    this.#others = {
      request: compose('request', matching('request', '*')),
      notification: compose('notification', matching('notification', '*')),
    };

    for (const method of new Set([...handlers, ...definitions].map((named) => named.method))) {
      const defined = definitions.filter((definition) => definition.method === method && definition.from === from);
      const sources = defined.length > 0 ? defined : handlers.filter((handler) => handler.method === method);
      const kinds = new Set(sources.map(({ kind }) => kind));
      for (const kind of kinds) {
        const definition = defined.find((candidate) => candidate.kind === kind);
        const chain = compose(kind, matching(kind, method), definition);
        if (!chain) continue;
        this.#named[kind].set(method, chain);
        const otherKind = kind === 'request' ? 'notification' : 'request';
        if (!kinds.has(otherKind)) this.#named[otherKind].set(method, refusal(method, kind));
      }
    }
  }

  /** The chain for a message, or `undefined` where no handler wants it. */
  find(kind: MessageKind, method: string): Chain | undefined {
    return this.#named[kind].get(method) ?? this.#others[kind];
  }

  /** Whether a handler names this request. */
  handles(method: string): boolean {
    return this.handlers.some((handler) => handler.kind === 'request' && handler.method === method);
  }
}
