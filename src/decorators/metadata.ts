import 'reflect-metadata';
import { BootError } from '../api/boot-error.js';
import type { Guard, Interceptor } from '../api/context.js';
import type { DecoratorReport, DecoratorUse } from '../api/item-info.js';
import type { Protocol, Side } from '../api/methods.js';
import type { PromptOptions, ResourceOptions, ToolOptions } from '../api/options.js';
import type { Class, SchemaSource } from '../api/schema-source.js';
import type { CommandOptions, ConfigOptionOptions, TextOptions } from '../api/turns.js';
import type { JsonObject } from '../util/json.js';
import { memberName, misplaced, refuseReplacedClass, refuseStandardDecorators } from './misuse.js';

/** The options of `@OnRequest` and `@OnNotification`. */
export interface HandlerOptions<P extends Protocol = Protocol> {
  /** Needed where both MCP and ACP define the method, or neither does. */
  protocol?: P;
  /** Who sends the method, where either side may. */
  from?: Side;
  /** Checks the params, as a tool's input is checked. */
  input?: SchemaSource;
  /** `false` leaves a handler of MCP requests out of those that `Discovery` makes. */
  nested?: boolean;
  /** Runs it after the other handlers of its method, as a built-in method does. */
  last?: boolean;
}

/** What one decorator says of a method. Only `option` is for a property. */
export type MethodRole =
  | { kind: 'tool'; options: ToolOptions }
  | { kind: 'resource'; uri: string; options: ResourceOptions }
  | { kind: 'prompt'; options: PromptOptions }
  | { kind: 'list'; template: string }
  | { kind: 'complete'; of: string; argument: string }
  | { kind: 'request' | 'notification'; method: string; options: HandlerOptions }
  | { kind: 'turn' | 'session' }
  | { kind: 'command'; options: CommandOptions }
  | { kind: 'text'; options: TextOptions }
  | { kind: 'option'; options: ConfigOptionOptions }
  | { kind: 'start' | 'stop' };

/** One use of a custom decorator. */
export interface Mark {
  readonly value: unknown;
  readonly isOnMethod: boolean;
  readonly findModule: (() => unknown) | undefined;
  readonly meta: ((value: unknown, use: DecoratorUse) => JsonObject | undefined) | undefined;
  readonly check: ((value: unknown, use: DecoratorUse, report: DecoratorReport) => void) | undefined;
}

/** What covers a method, all the methods of a class, or everything under a module. */
export interface Decorations {
  guards: Class<Guard>[];
  interceptors: Class<Interceptor>[];
  /** By decorator. */
  marks: Map<object, Mark>;
}

/** A decorated method. */
export interface Member extends Decorations {
  key: string | symbol;
  roles: MethodRole[];
  /** Undefined where the compiler recorded none. */
  parameterTypes: unknown[] | undefined;
}

interface ClassRecord extends Decorations {
  type: object;
  members: Map<string | symbol, Member>;
}

const RECORD = Symbol('ferrule:record');

const undecorated = (): Decorations => ({ guards: [], interceptors: [], marks: new Map() });

/** The record of a class, for a decorator to add to. */
export function recordOf(type: object): ClassRecord {
  refuseReplacedClass(type);
  if (!Reflect.hasOwnMetadata(RECORD, type)) {
    Reflect.defineMetadata(RECORD, { type, members: new Map(), ...undecorated() }, type);
  }
  return Reflect.getOwnMetadata(RECORD, type) as ClassRecord;
}

/** The record of a method, for a decorator to add to. */
export function memberOf(target: object, key: string | symbol, descriptor: PropertyDescriptor | undefined): Member {
  refuseStandardDecorators(key);
  if (typeof target === 'function' || typeof descriptor?.value !== 'function') {
    const message = 'is not an instance method. Write it as one: not static, a getter or an arrow function.';
    throw misplaced(memberName(target, key), message);
  }
  return recordMember(target, key, Reflect.getOwnMetadata('design:paramtypes', target, key) as unknown[] | undefined);
}

/** The record of a property, for a decorator to add to. */
export function propertyOf(target: object, key: string | symbol, descriptor: object | undefined): Member {
  refuseStandardDecorators(key);
  if (typeof target === 'function' || ['value', 'get', 'set'].some((part) => part in (descriptor ?? {}))) {
    const message = 'is not a property of the instance. Write it as one: not static, a getter or a method.';
    throw misplaced(memberName(target, key), message);
  }
  return recordMember(target, key, []);
}

function recordMember(target: object, key: string | symbol, parameterTypes: unknown[] | undefined): Member {
  const { members } = recordOf(target.constructor);
  const member = members.get(key) ?? { key, roles: [], parameterTypes, ...undecorated() };
  members.set(key, member);
  return member;
}

/** A decorator that gives a method a role. `name` is the decorator's, and `texts` are the strings that it takes. */
export function withRole(name: string, role: MethodRole, texts: Record<string, unknown> = {}) {
  return (target: object, key?: string | symbol, descriptor?: PropertyDescriptor): void => {
    if (key === undefined)
      throw misplaced((target as Class).name, `has ${name}, which is for methods. Move it to one.`);
    // Decorators run from the bottom up, and the order written is the one that counts.
    memberOf(target, key, descriptor).roles.unshift(role);
    const [missing] = Object.entries(texts).find(([, text]) => typeof text !== 'string') ?? [];
    if (missing === undefined) return;
    const message = `gives ${name} no string for its ${missing}. Write ${name}(${Object.keys(texts).join(', ')}).`;
    throw new BootError([{ code: 'BAD_OPTION', where: memberName(target, key), message }]);
  };
}

/** A decorator that adds to what covers a method or a class. */
export function decorating(add: (decorations: Decorations, where: string) => void): ClassDecorator & MethodDecorator {
  return (target: object, key?: string | symbol, descriptor?: PropertyDescriptor) => {
    if (key === undefined) add(recordOf(target), (target as Class).name);
    else add(memberOf(target, key, descriptor), memberName(target, key));
  };
}

/** The records of a class and its ancestors, the oldest first. */
function lineage(type: object | null): ClassRecord[] {
  if (type === null) return [];
  const own = Reflect.getOwnMetadata(RECORD, type) as ClassRecord | undefined;
  return [...lineage(Object.getPrototypeOf(type) as object | null), ...(own ? [own] : [])];
}

/** The decorated methods of a class, in the order written. An override may change a role, but keeps the guards. */
export function membersOf(type: object): Member[] {
  const members = new Map<string | symbol, Member>();
  for (const member of lineage(type).flatMap((record) => [...record.members.values()])) {
    const inherited = members.get(member.key);
    const roles = member.roles.length > 0 ? member.roles : (inherited?.roles ?? []);
    members.set(member.key, { ...member, roles, ...join(inherited ? [inherited, member] : [member]) });
  }
  return [...members.values()];
}

/** What stands on a class itself, and on its ancestors. */
export function decorationsOf(type: object): Decorations {
  return join(lineage(type));
}

function join(sets: readonly Decorations[]): Decorations {
  return {
    guards: [...new Set(sets.flatMap((set) => set.guards))],
    interceptors: [...new Set(sets.flatMap((set) => set.interceptors))],
    marks: new Map(sets.flatMap((set) => [...set.marks])),
  };
}

/** Whether a role is `@OnStart` or `@OnStop`. */
export const isHook = ({ kind }: MethodRole): boolean => kind === 'start' || kind === 'stop';

/** Whether a method can be called from outside. A lone guard counts, so that boot sees it would never run. */
export const isRoute = ({ roles, marks }: Member): boolean =>
  roles.length === 0 || marks.size > 0 || !roles.every(isHook);

/** Whether a class has methods that can be called from outside. */
export const hasRoutes = (type: object): boolean => membersOf(type).some(isRoute);

/** Whether there is a guard, an interceptor or a custom decorator. */
export const hasRules = ({ guards, interceptors, marks }: Decorations): boolean =>
  guards.length + interceptors.length + marks.size > 0;

/** Those of a class and its ancestors whose decorators do something only if the class is served. */
export function servableClassesOf(type: object): Class[] {
  const needsServing = (member: Member) => isRoute(member) || hasRules(member);
  return lineage(type)
    .filter((record) => hasRules(record) || [...record.members.values()].some(needsServing))
    .map((record) => record.type as Class);
}
