import type { ItemInfo } from '../api/item-info.js';
import type { Class } from '../api/schema-source.js';
import type { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import type { ServiceGraph } from '../container/graph.js';
import type { ModuleNode } from '../container/module-graph.js';
import { type Asker, modulesOf, type Recipe, renamed } from '../container/recipe.js';
import type { Decorations, Mark } from '../decorators/metadata.js';
import { mergeDeep } from '../util/merge.js';
import { faultInWrapper, faultInWrapperClass, WRAPPER_METHODS, type WrapperKind } from './wrapper-checks.js';

/** All that covers one method or item, the outermost first. */
export interface Rules {
  readonly guards: readonly Recipe[];
  readonly interceptors: readonly Recipe[];
  /** The nearest use of each custom decorator. */
  readonly marks: ReadonlyMap<object, Mark>;
}

/** Works out what covers each method of an app: its modules' rules, its class's and its own. */
export class RuleBook {
  /** Each module's own guards and interceptors. */
  readonly #ofModules = new Map<ModuleNode, Pick<Rules, 'guards' | 'interceptors'>>();
  /** Where each guard and each interceptor was first given. */
  readonly #firstUses = { guard: new Map<Recipe, string>(), interceptor: new Map<Recipe, string>() };

  constructor(
    private readonly graph: ServiceGraph,
    problems: Problems,
  ) {
    for (const module of graph.modules.all)
      this.#ofModules.set(module, this.#include(module.decorations, module, module.name, problems));
  }

  /** The modules that something stands in or under. */
  modulesAbove(asker: Asker): ModuleNode[] {
    return this.graph.modules.above(modulesOf(asker));
  }

  /** The rules for something of `owner`'s. `own` is what stands on it, the outermost first. */
  rulesFor(owner: Asker, own: readonly Decorations[], where: string, problems: Problems): Rules {
    const { modules } = this.graph;
    const above = this.modulesAbove(owner);
    const nearer = own.flatMap(({ marks }) => [...marks]);
    const marks = modules.marksOf(modulesOf(owner), new Map(nearer), where, problems);
    const ofDecorators = [...marks.values()].flatMap(({ findModule }) => modules.nodeOf(findModule?.()) ?? []);
    const layers = [
      ...[...above, ...ofDecorators].flatMap((module) => this.#ofModules.get(module) ?? []),
      ...own.map((decorations) => this.#include(decorations, owner, where, problems)),
    ];
    return {
      guards: [...new Set(layers.flatMap(({ guards }) => guards))],
      interceptors: [...new Set(layers.flatMap(({ interceptors }) => interceptors))],
      marks,
    };
  }

  /** Reports the guards and interceptors whose instances lack their methods. `instanceOf` gives those that have started. */
  checkInstances(instanceOf: (recipe: Recipe) => unknown, problems: Problems): void {
    for (const [kind, uses] of Object.entries(this.#firstUses)) {
      for (const [recipe, where] of uses) {
        const instance = instanceOf(recipe);
        const fault = instance !== undefined && faultInWrapper(instance, recipe.name, kind as WrapperKind);
        if (fault) problems.add('BAD_PROVIDER', where, fault);
      }
    }
  }

  #include({ guards, interceptors }: Decorations, asker: Asker, where: string, problems: Problems) {
    const include = (kind: WrapperKind) => (wrapper: unknown) => {
      if (typeof wrapper !== 'function' || !wrapper.prototype) {
        const message = `has a guard or interceptor that is not a class. Pass a class with ${WRAPPER_METHODS[kind]}().`;
        problems.add('BAD_PROVIDER', where, message);
        return [];
      }
      const recipe = this.graph.include(wrapper as Class, renamed(asker, where), problems);
      const fault = faultInWrapperClass(recipe?.type, kind);
      if (fault) problems.add('BAD_PROVIDER', where, fault);
      else if (recipe && !this.#firstUses[kind].has(recipe)) this.#firstUses[kind].set(recipe, where);
      return recipe ?? [];
    };
    return { guards: guards.flatMap(include('guard')), interceptors: interceptors.flatMap(include('interceptor')) };
  }
}

/** What is known of an item before its decorators are read. */
export type ItemFacts = Partial<Omit<ItemInfo, 'get'>> & Pick<ItemInfo, 'kind' | 'name'>;

/** Where the mistakes of one method or item are reported. */
interface Findings {
  readonly where: string;
  readonly problems: Problems;
  readonly warnings: Warnings;
}

/** Lets a custom decorator check one of its uses, and gives what it adds to `_meta` there. */
function applyMark({ value, isOnMethod, check, meta }: Mark, { kind, name, uri }: ItemFacts, findings: Findings) {
  const { where, problems, warnings } = findings;
  const use = { item: { kind, name, uri }, isOnMethod };
  const state = { isRefused: false };
  check?.(value, use, {
    error(code, message, fix) {
      state.isRefused = true;
      problems.add(code, where, `${message} ${fix}`);
    },
    warn: (code, message, fix) => warnings.addForeign({ code, where, message: `${message} ${fix}` }),
  });
  return state.isRefused || kind === 'handler' ? undefined : meta?.(value, use);
}

/** What `ctx.item` says of something. Its custom decorators' `meta` is laid over the given one. */
export function describeItem({ marks }: Rules, facts: ItemFacts, findings: Findings): ItemInfo {
  const added = [...marks.values()].map((mark) => applyMark(mark, facts, findings));
  return Object.freeze({
    annotations: undefined,
    get: (decorator: object) => marks.get(decorator)?.value as never,
    ...facts,
    meta: added.reduce(mergeDeep, facts.meta),
  });
}
