import type { CustomDecorator, DecoratorReport, DecoratorUse, DecoratorValue } from '../api/item-info.js';
import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import type { JsonObject } from '../util/json.js';
import { decorating, type Mark } from './metadata.js';
import { mayReplaceClass, misplaced, refuseBareOnMember } from './misuse.js';

/** The options of `createDecorator`. */
export interface DecoratorOptions<T> {
  /**
   * The module that makes the decorator work. The root imports it if the decorator is used, and its own guards and
   * interceptors cover whatever the decorator does. Give a function for a module that is defined further down.
   */
  module?: Class | (() => Class);
  /** What to merge into the `_meta` of each tool, resource and prompt that it covers. */
  meta?: (value: DecoratorValue<T>, use: DecoratorUse) => JsonObject | undefined;
  /** Runs once for each thing that it covers: at boot, or as an item is added. After an error, `meta` is not asked. */
  check?: (value: DecoratorValue<T>, use: DecoratorUse, report: DecoratorReport) => void;
}

const decoratorModules = new WeakSet<object>();

/** Makes a decorator whose value guards, interceptors and `Discovery` can read. */
export function createDecorator<T = void>(options: DecoratorOptions<T> = {}): CustomDecorator<T> {
  const problems = new Problems();
  checkOptionNames(options, ['module', 'meta', 'check'], 'createDecorator', problems);
  problems.check();
  const { module, meta, check } = options;
  if ('module' in options && typeof module !== 'function') {
    const message = 'has a `module` that is no module. If it is defined later, give `() => TheModule`.';
    problems.add('NOT_A_MODULE', 'createDecorator', message);
  }
  if (meta !== undefined && typeof meta !== 'function')
    problems.add('BAD_OPTION', 'createDecorator', 'has a `meta` that is no function. Give `(value) => ({ … })`.');
  if (check !== undefined && typeof check !== 'function')
    problems.add(
      'BAD_OPTION',
      'createDecorator',
      'has a `check` that is no function. Give `(value, use, report) => …`.',
    );
  problems.check();

  const findModule = module && (() => (module.prototype ? module : (module as () => Class)()));
  if (module) decoratorModules.add(module);
  const decorator = (...args: unknown[]) => {
    refuseBareOnMember('a custom decorator', args);
    const [value = true] = args;
    const marking = decorating((decorations, where) => {
      if (decorations.marks.has(decorator))
        throw misplaced(
          where,
          'has one custom decorator twice, and only one value can count. Keep one, or give it a list.',
        );
      const mark = { value, isOnMethod: 'key' in decorations, findModule, meta, check } as Mark;
      // Decorators run from the bottom up, and the order written is the one that counts.
      decorations.marks = new Map([[decorator, mark], ...decorations.marks]);
    });
    return mayReplaceClass(marking, args);
  };
  return decorator;
}

/** Whether a module was given to `createDecorator` itself, used or not. */
export const isDecoratorModule = (type: object): boolean => decoratorModules.has(type);
