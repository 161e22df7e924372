import type { Annotations, ToolAnnotations } from '@modelcontextprotocol/client';
import type { JsonObject } from '../util/json.js';
import type { BootCode } from './boot-error.js';
import type { ItemKind } from './built-ins.js';

/** What `createDecorator` makes: a decorator for a method, a class or a module. */
export interface CustomDecorator<T> {
  (...value: undefined extends T ? [value?: T] : [value: T]): ClassDecorator & MethodDecorator;
}

/** The value of a custom decorator. One that was given none has the value `true`. */
// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- `void` is how a decorator takes no value
export type DecoratorValue<T> = undefined extends T ? Exclude<T, undefined | void> | true : T;

/** What is being called, or judged for a list, a completion or a subscription. */
export interface ItemInfo {
  readonly kind: ItemKind | 'handler';
  /** The name that it is served under. A handler's is the method that it handles. */
  readonly name: string;
  /** A resource's URI or template. */
  readonly uri?: string;
  readonly annotations: Readonly<ToolAnnotations & Annotations> | undefined;
  /** Its `_meta`, as it is listed. */
  readonly meta: Readonly<JsonObject> | undefined;
  /** The nearest value of a decorator: the method's, then its class's, then its modules' from the inside out. */
  get<T>(decorator: CustomDecorator<T>): DecoratorValue<T> | undefined;
}

/** One place that a custom decorator covers, as its `check` and its `meta` see it. */
export interface DecoratorUse {
  /** What it covers. A method with no role is a handler. */
  readonly item: Pick<ItemInfo, 'kind' | 'name' | 'uri'>;
  /** False if it stands on the class or on a module. */
  readonly isOnMethod: boolean;
}

/** How a custom decorator's `check` reports a mistake. Boot adds the class and the method. */
export interface DecoratorReport {
  /** Adds a boot error. */
  error(code: BootCode, message: string, fix: string): void;
  /** Adds a boot warning. */
  warn(code: string, message: string, fix: string): void;
}
