import type { CallToolResult, Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/client';
import type { ItemKind } from './built-ins.js';
import type { AcpContext, Context } from './context.js';
import type { CustomDecorator, DecoratorValue, ItemInfo } from './item-info.js';

/** A method that a custom decorator covers. */
export interface MarkedMethod<T> {
  /** The method's own name. */
  readonly name: string;
  /** Set if it is also a tool, a resource, a prompt or a handler. */
  readonly item?: ItemInfo;
  /** All that it is served as, such as a tool under each of two names. `item` is the first. */
  readonly items: readonly ItemInfo[];
  readonly value: DecoratorValue<T>;
  /**
   * Runs its guards, its interceptors and then the method, in the scope of `ctx`. Without `ctx` it gets a scope of
   * its own, and a guarded method is refused.
   */
  call(input?: unknown, ctx?: Context | AcpContext): Promise<unknown>;
}

/** The entries of each of MCP's lists. */
export interface ListEntries {
  tool: Tool;
  prompt: Prompt;
  resource: Resource;
  template: ResourceTemplateType;
}

/** Lets a feature find and use what the rest of the app has. An app-scoped service. */
export abstract class Discovery {
  /** Each method that a decorator covers, in the order written. */
  abstract methods<T>(decorator: CustomDecorator<T>): MarkedMethod<T>[];
  /**
   * What the caller may see, as the protocol lists it: after the list handlers, over all pages. With `copy: false`
   * the list and its entries may be the catalog's own, which is much faster: do not edit them.
   */
  abstract list<Kind extends keyof ListEntries = 'tool'>(
    ctx: Context | AcpContext,
    kind?: Kind,
    options?: { copy?: boolean },
  ): Promise<ListEntries[Kind][]>;
  /** Whether the app's catalog has an item, whoever may see it. A resource's name is its URI or template. */
  abstract has(name: string, kind?: ItemKind): boolean;
  /** Whether an item is on offer, and its guards let the caller see it. No list handler is asked. */
  abstract shows(ctx: Context | AcpContext, name: string, kind?: ItemKind): Promise<boolean>;
  /** Calls a tool for the caller, through the whole chain. A tool may return the result as its own. */
  abstract callTool(name: string, args: unknown, ctx: Context | AcpContext): Promise<CallToolResult>;
  /** Adds a boot warning. */
  abstract warn(code: string, message: string, fix: string): void;
}
