import type { CallToolResult } from '@modelcontextprotocol/client';
import type { ItemKind } from '../api/built-ins.js';
import { Content } from '../api/content.js';
import type { AcpContext, Context } from '../api/context.js';
import { Discovery, type ListEntries, type MarkedMethod } from '../api/discovery.js';
import type { CustomDecorator, DecoratorValue } from '../api/item-info.js';
import { shuttingDown } from '../common/errors.js';
import { type Asker, needsSession } from '../container/recipe.js';
import { Attempt } from '../router/attempt.js';
import { ATTEMPT } from '../router/call.js';
import { isItemRole, type Route } from '../router/routes.js';
import { intercepted, notAllowed, passesGuards } from '../router/target.js';
import { type JsonObject, valueAt, viaJson } from '../util/json.js';
import { asMcpAttempt, McpCall } from './call.js';
import { checkScopes, maySee } from './catalog/access.js';
import { ClientlessCall, NestedCall } from './inner-calls.js';
import type { McpServer } from './server.js';

const LISTS = {
  tool: ['tools/list', 'tools'],
  prompt: ['prompts/list', 'prompts'],
  resource: ['resources/list', 'resources'],
  template: ['resources/templates/list', 'resourceTemplates'],
} as const;

function attemptOf(ctx: Context | AcpContext): Attempt {
  const attempt = (ctx as { [ATTEMPT]?: Attempt } | undefined)?.[ATTEMPT];
  // A copy could claim to be anyone, or could have lost who is calling.
  if (!attempt) throw new TypeError('Discovery needs the very ctx that a method, a guard or a handler was given');
  return attempt;
}

/** `Discovery`, as one service has it. */
export class AppDiscovery extends Discovery {
  /** The uncopied lists that are the same for every caller, by method and protocol version. */
  readonly #sharedLists = new Map<string, { revision: number; entries: unknown[] }>();

  constructor(
    private readonly server: McpServer,
    private readonly routes: readonly Route[],
    private readonly asker: Asker,
  ) {
    super();
  }

  methods<T>(decorator: CustomDecorator<T>): MarkedMethod<T>[] {
    // A method with several roles is still one method.
    const methods: [Route, ...Route[]][] = [];
    for (const route of this.routes.filter(({ kind, target }) => kind !== 'option' && target.marks.has(decorator))) {
      const last = methods.at(-1);
      if (last?.[0].member === route.member) last.push(route);
      else methods.push([route]);
    }
    return methods.map((roles) => {
      const [route] = roles;
      const { target } = route;
      const items = roles.filter(isServed).map((role) => role.target.item);
      return {
        name: target.name,
        ...(isServed(route) && { item: target.item }),
        items,
        value: target.item.get(decorator) as DecoratorValue<T>,
        call: (input, ctx) => this.#call(route, input, ctx),
      };
    });
  }

  async list<Kind extends keyof ListEntries = 'tool'>(
    ctx: Context | AcpContext,
    kind = 'tool' as Kind,
    options?: { copy?: boolean },
  ) {
    if (!Object.hasOwn(LISTS, kind))
      throw new TypeError(`Discovery lists ${Object.keys(LISTS).join(', ')}, not ${kind}`);
    const [method, field] = LISTS[kind];
    const first = this.#nest(ctx, method, {});
    const { revision } = this.server.registry.app;
    const key = `${method} ${first.client.version}`;
    const kept = options?.copy === false ? this.#sharedLists.get(key) : undefined;
    if (kept?.revision === revision) return kept.entries as ListEntries[Kind][];

    const pages: unknown[] = [];
    const cursors = new Set<unknown>([undefined]);
    for (const cursor of cursors) {
      const call = cursor ? this.#nest(ctx, method, { cursor }) : first;
      const { [field]: entries, nextCursor } = await call.result(options);
      pages.push(entries ?? []);
      if (nextCursor && cursors.has(nextCursor)) throw new Error(`${method} gave the same cursor twice`);
      if (nextCursor) cursors.add(nextCursor);
    }
    const entries = ([] as unknown[]).concat(...pages);
    if (first.sharesEntries && first.isSameForAll) this.#sharedLists.set(key, { revision, entries });
    return entries as ListEntries[Kind][];
  }

  has(name: string, kind: ItemKind = 'tool'): boolean {
    return this.server.registry.get(kind, name) !== undefined;
  }

  async shows(ctx: Context | AcpContext, name: string, kind: ItemKind = 'tool'): Promise<boolean> {
    // Guards judge it as they would for a list.
    const call = this.#nest(ctx, LISTS[kind][0], {});
    const item = this.server.registry.find(kind, name, call);
    return (
      item !== undefined && (await call.run((_, attempt) => maySee(item.target, asMcpAttempt(attempt)), {})) === true
    );
  }

  async callTool(name: string, args: unknown, ctx: Context | AcpContext): Promise<CallToolResult> {
    // The tool gets what a client could have sent, and its own copy.
    const params = { name, arguments: viaJson(args) ?? {} };
    const call = this.#nest(ctx, 'tools/call', params);
    const result = await withOwnKeys(call.attempt, params, () => call.result());
    return Content.result(result) as CallToolResult;
  }

  warn(code: string, message: string, fix: string): void {
    this.server.warnings.addForeign({ code, where: this.asker.name, message: `${message} ${fix}` });
  }

  #nest(ctx: Context | AcpContext, method: string, params: JsonObject): NestedCall {
    let attempt = attemptOf(ctx);
    attempt.call.checkMayGoOn(attempt);
    if (!(attempt.call instanceof McpCall))
      attempt = new ClientlessCall(this.server, ctx.method, { attempt, ctx: ctx as AcpContext }).attempt;
    const asker = ctx.protocol === 'mcp' ? ctx : attempt.call.context(attempt, this.asker, ctx.item);
    return new NestedCall(asMcpAttempt(attempt), asker as Context, method, params);
  }

  async #call(route: Route, input: unknown, ctx: Context | AcpContext | undefined): Promise<unknown> {
    if (route.kind === 'tool' && route.options.questions)
      throw new Error(
        `${route.target.where} has questions: 'wait', which only a call of the tool can honour. Use callTool.`,
      );
    return ctx === undefined ? this.#callAlone(route, input) : this.#callFor(ctx, route, input);
  }

  #callFor(ctx: Context | AcpContext, route: Route, input: unknown): Promise<unknown> {
    const { target } = route;
    const outer = attemptOf(ctx);
    const { call } = outer;
    call.checkMayGoOn(outer);
    const attempt = new Attempt(call, outer);
    return withOwnKeys(attempt, [target.where, input], async () => {
      const needsOne = target.needsSession || target.guards.some(needsSession);
      if ((needsOne && !call.admitsSessionHandlers()) || !(await passesGuards(target, attempt)))
        throw notAllowed(target.where);
      if (call instanceof McpCall) checkScopes(scopesOf(route), call);
      return intercepted(target)(input, attempt);
    });
  }

  #callAlone(route: Route, input: unknown): Promise<unknown> {
    const { server } = this;
    const { target } = route;
    if (server.isClosing) throw shuttingDown();
    const rules = [...target.guards.map(({ name }) => name), ...scopesOf(route).map((scope) => `the scope ${scope}`)];
    if (rules.length > 0) {
      const message = `${target.where} is guarded by ${rules.join(', ')}, and has no caller to judge. Pass a ctx, or move it out from under them.`;
      throw new Error(message);
    }
    const call = new ClientlessCall(server, target.name);
    const work = Promise.resolve(call.run(intercepted(target), input));
    server.track(call, work, () => undefined);
    return work;
  }
}

const isServed = (route: Route) => isItemRole(route) || route.kind === 'request' || route.kind === 'notification';
const scopesOf = (route: Route) => (isItemRole(route) ? (route.options.scopes ?? []) : []);

/** Runs a nested attempt under question and `once` keys of its own. If it fails, the same one made again is a retry. */
async function withOwnKeys<T>(attempt: Attempt, what: unknown, work: () => Promise<T>): Promise<T> {
  const { call, parent } = attempt;
  const onFailure = call instanceof McpCall && parent ? call.round.keys.nest(attempt, parent, what) : undefined;
  try {
    const result = await call.outcomeOf(attempt, work());
    if (valueAt(result, 'isError') === true) onFailure?.();
    return result;
  } catch (error) {
    onFailure?.();
    throw error;
  }
}
