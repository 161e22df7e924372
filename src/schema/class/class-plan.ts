import type { Class, JsonSchema } from '../../api/schema-source.js';
import { Problems } from '../../common/problems.js';
import { andThen, type Awaitable, recovering } from '../../util/awaitable.js';
import { once } from '../../util/once.js';
import { checkGroupsExist, readGroups } from '../groups.js';
import { libraryBuild } from '../libraries/library-build.js';
import { customValidators, LibraryCheck } from '../libraries/library-check.js';
import type { Plan, PlanOptions, Services } from '../plan.js';
import { cut } from '../values/cut.js';
import { Faults } from '../values/faults.js';
import { normalise } from '../values/normalise.js';
import { shapeWith } from '../values/shape.js';
import { classSchema } from './class-schema.js';
import { canBuild, compileBuild } from './compiled-build.js';
import { compileCheck } from './compiled-check.js';
import type { Model } from './model.js';
import { ClassReader } from './read-class.js';

/** The JSON Schema of a class as input. Throws a `BootError` that lists the class's mistakes. */
export function schemaOf(type: Class): JsonSchema {
  const problems = new Problems();
  const object = new ClassReader('input', problems).read(type);
  problems.check();
  return classSchema(shapeWith({ object }), { direction: 'input', closed: false });
}

/** The plan for input that a class describes. Boot only reads the class; all else waits until it is needed. */
export function classInput(type: Class, options: PlanOptions): Plan {
  const groups = readGroups(options);
  const { read, models, knownGroups } = new ClassReader('input', options.problems, groups);
  const root = read(type);
  checkGroupsExist(groups, knownGroups, options);
  const shape = shapeWith({ object: root });
  const build = once(() =>
    models.every(canBuild) ? compileBuild(shape, 'input') : libraryBuild(root, models, groups),
  );
  const validate = once(() => validation(models));

  return lazyPlan(
    models,
    () => classSchema(shape, { direction: 'input', closed: options.strict }),
    (raw, services) => {
      const faults = new Faults('input');
      const data = normalise(raw, shape, options, faults);
      if (data === undefined || faults.full) throw faults.toError();
      if (!faults.found) {
        const instance = build()(data, faults) as object;
        return validate()(instance, instance, services, faults);
      }
      // The rest is still checked, for a complete message. An error that the missing values cause in the user's code is ignored.
      const refuse = () => {
        throw faults.toError();
      };
      return recovering(() => validate()(build()(data, faults) as object, undefined, services, faults), refuse);
    },
  );
}

/** The plan for output that a class describes, alone or as a list. */
export function classOutput(type: Class, isList: boolean, options: PlanOptions): Plan {
  const { read, models } = new ClassReader('output', options.problems);
  const single = shapeWith({ object: read(type) });
  const shape = isList ? shapeWith({ items: single }) : single;
  const build = once(() => compileBuild(shape, 'output'));
  const validate = once(() => validation(models));

  return lazyPlan(
    models,
    () => classSchema(shape, { direction: 'output', closed: false }),
    (result, services) => {
      const faults = new Faults('output');
      const data = cut(result, shape, faults);
      faults.check();
      // The rules check what will be sent, not the entity that it came from.
      return validate()(build()(data) as object, data, services, faults);
    },
  );
}

/** Gives `outcome` if the instance is valid. The compiled check can only accept it; class-validator explains every refusal. */
function validation(models: readonly Model[]) {
  const accepts = compileCheck(models);
  const library = once(() => new LibraryCheck(models, accepts));
  return (instance: object, outcome: unknown, services: Services, faults: Faults): Awaitable<unknown> => {
    if (!faults.found && accepts(instance)) return outcome;
    return andThen(library().run(instance, services, faults), () => {
      faults.check();
      return outcome;
    });
  };
}

function lazyPlan(models: readonly Model[], describe: () => JsonSchema, run: Plan['run']): Plan {
  const schema = once(describe);
  return {
    get jsonSchema() {
      return schema();
    },
    validators: customValidators(models),
    run,
  };
}
