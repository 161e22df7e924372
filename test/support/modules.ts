import { Module, type ModuleOptions } from 'ferrule';

/** A module, its options, or its providers. */
export type ModuleLike = (new (...args: any[]) => unknown) | ModuleOptions | any[];

/** A module, from its providers or its options. A module is given back as it is. */
export function moduleOf(given: ModuleLike) {
  if (typeof given === 'function') return given;
  @Module(Array.isArray(given) ? { providers: given } : given)
  class App {}
  return App;
}

/** A module with the name by which a chain knows it. */
export const namedModule = (name: string, ...providers: any[]) => moduleOf({ name, version: '1.0.0', providers });

/** A class whose one method, `run`, has these decorators and no parameters. */
export function classWith(...decorators: any[]) {
  class Subject {
    run() {
      return 'ok';
    }
  }
  Reflect.decorate([...decorators, Reflect.metadata('design:paramtypes', [])], Subject.prototype, 'run', {
    value: Subject.prototype.run,
  });
  return Subject;
}
