import { BootError } from '../api/boot-error.js';
import type { CustomDecorator, DecoratorValue } from '../api/item-info.js';
import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import type { JsonObject } from '../util/json.js';
import { decorating, type Mark } from './metadata.js';

/** The options of `createDecorator`. */
export interface DecoratorOptions<T> {
  /**
   * The module that makes the decorator work. The root imports it if the decorator is used, and its own guards and
   * interceptors cover whatever the decorator does. Give a function for a module that is defined further down.
   */
  module?: Class | (() => Class);
  /** What to merge into the `_meta` of each tool, resource and prompt that it covers. */
  meta?: (value: DecoratorValue<T>) => JsonObject;
}

/** Makes a decorator whose value guards, interceptors and `Discovery` can read. */
export function createDecorator<T = void>(options: DecoratorOptions<T> = {}): CustomDecorator<T> {
  const problems = new Problems();
  checkOptionNames(options, ['module', 'meta'], 'createDecorator', problems);
  problems.check();
  const { module, meta } = options;
  if ('module' in options && typeof module !== 'function') {
    const message = 'has a `module` that is no module. If it is defined later, give `() => TheModule`.';
    problems.add('NOT_A_MODULE', 'createDecorator', message);
  }
  if (meta !== undefined && typeof meta !== 'function')
    problems.add('BAD_OPTION', 'createDecorator', 'has a `meta` that is no function. Give `(value) => ({ … })`.');
  problems.check();

  const findModule = module && (() => (module.prototype ? module : (module as () => Class)()));
  const decorator = (value: unknown = true) =>
    decorating(({ marks }, where) => {
      if (marks.has(decorator)) {
        const message = 'has one custom decorator twice, and only one value can count. Keep one, or give it a list.';
        throw new BootError([{ code: 'MISPLACED_DECORATOR', where, message }]);
      }
      marks.set(decorator, { value, findModule, meta: meta as Mark['meta'] });
    });
  return decorator;
}
