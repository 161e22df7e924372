// With validator-metadata.ts, the only file that reads class-validator's private parts.
import type { ValidationError, ValidatorConstraintInterface, ValidatorOptions } from 'class-validator';
import { andThen, type Awaitable, inTurn, mayGoUnawaited } from '../../util/awaitable.js';
import type { Accepts } from '../class/compiled-check.js';
import { type Faults, MAX_FAULTS, type Path } from '../values/faults.js';
import { lazyModule } from '../load.js';
import type { Model } from '../class/model.js';
import type { Services } from '../plan.js';
import { builtInTest, customValidatorOf, meaningOf } from '../class/rules.js';
import { registrationOf, type Rule, type ValidatorClass } from './validator-metadata.js';

interface Executor {
  metadataStorage: object;
  awaitingPromises: Promise<unknown>[];
  execute: (object: object, schema: string | undefined, errors: ValidationError[]) => void;
  createValidationError: (...args: unknown[]) => unknown;
}

const executorModule = lazyModule<{
  ValidationExecutor: new (validator: undefined, options: ValidatorOptions) => Executor;
}>('class-validator/cjs/validation/ValidationExecutor.js');

/** The validator classes that the user wrote for these classes. */
export function customValidators(models: readonly Model[]): ValidatorClass[] {
  return [...new Set(rulesIn(models).flatMap((rule) => customValidatorOf(rule) ?? []))];
}

function rulesIn(models: readonly Model[]): Rule[] {
  return models.flatMap(({ fields }) => fields.flatMap(({ rules }) => rules));
}

/**
 * Validates with class-validator's executor. Each call gives it a storage of its own, so custom validators come from
 * the call's services, not the library's process-wide container, and other loaded classes cost nothing.
 */
export class LibraryCheck {
  readonly #models: Map<unknown, Model>;
  readonly #custom: ValidatorClass[];
  readonly #wrappers = new Map<ValidatorClass, ValidatorConstraintInterface>();

  /** `accepts` spares the library the objects that are known to be valid. */
  constructor(
    models: readonly Model[],
    private readonly accepts: Accepts,
  ) {
    this.#models = new Map(models.map((model) => [model.type, model]));
    this.#custom = customValidators(models);
    for (const rule of rulesIn(models)) {
      if (rule.constraintCls && !customValidatorOf(rule))
        this.#wrappers.set(rule.constraintCls, wrapperFor(rule, rule.constraintCls));
    }
  }

  /** Adds the faults of an instance, or of an array of instances. */
  run(value: object, services: Services, faults: Faults): Awaitable<void> {
    const injected = new Map<ValidatorClass, ValidatorConstraintInterface>();
    const ready = inTurn(this.#custom, (type) => andThen(services.service(type), (made) => injected.set(type, made)));
    return andThen(ready, () => {
      const executor = this.#executor(value, injected);
      const roots = (Array.isArray(value) ? (value as object[]) : [value]).map((instance) => {
        const errors: ValidationError[] = [];
        executor.execute(instance, undefined, errors);
        return errors;
      });
      const pending = executor.awaitingPromises;
      return andThen(pending.length > 0 ? Promise.all(pending) : pending, () => {
        roots.forEach((errors, index) => this.#report(errors, Array.isArray(value) ? [index] : [], faults));
      });
    });
  }

  #executor(root: object, injected: Map<ValidatorClass, ValidatorConstraintInterface>): Executor {
    const executor = new (executorModule().ValidationExecutor)(undefined, { forbidUnknownValues: false });
    executor.metadataStorage = {
      getTargetValidationMetadatas: (type: unknown) => this.#models.get(type)?.fields ?? [],
      groupByPropertyName: (fields: Model['fields']) =>
        Object.fromEntries(fields.map(({ property, rules }) => [property, rules])),
      getTargetValidatorConstraints: (type: ValidatorClass) => [
        { name: registrationOf(type)?.name, instance: injected.get(type) ?? this.#wrappers.get(type) },
      ],
    };

    const { execute, createValidationError } = executor;
    let refusals = 0;
    executor.createValidationError = (...args) => {
      refusals++;
      return createValidationError.apply(executor, args);
    };
    executor.execute = (object, schema, errors) => {
      // Once the message is full, the rest of a long list need not be looked at.
      if (refusals > MAX_FAULTS || (object !== root && this.accepts(object))) return;
      try {
        execute.call(executor, object, schema, errors);
      } catch (error) {
        // Async validators that have started may still reject, with nobody left to await them.
        void mayGoUnawaited(Promise.all(executor.awaitingPromises));
        throw error;
      }
    };
    return executor;
  }

  #report(errors: ValidationError[], parent: Path, faults: Faults): void {
    for (const { target, property, constraints = {}, children = [] } of errors) {
      const messages = Object.entries(constraints);
      if (faults.full) return;
      if (messages.length === 0 && children.length === 0) continue;
      const field = this.#models.get(target?.constructor)?.fields.find((each) => each.property === property);
      const path = [...parent, field?.key ?? (target instanceof Map ? property : Number(property))];
      if (messages.length > 0 && !faults.covers(path)) {
        for (const [rule, message] of messages.reverse())
          faults.add(withPath(message, rule, property, faults.name(path)));
      }
      this.#report(children, path, faults);
    }
  }
}

function wrapperFor(rule: Rule, type: ValidatorClass): ValidatorConstraintInterface {
  const wrapper = new type();
  if (!meaningOf(rule)) return wrapper;
  return { validate: builtInTest(rule, wrapper), defaultMessage: (args) => wrapper.defaultMessage?.(args) ?? '' };
}

/** The library's messages name only the last property. A model needs the whole path, as it is spelt on the wire. */
function withPath(message: string, rule: string, property: string, path: string): string {
  if (!message) return `${path} must satisfy ${rule}`;
  const lead = ['', 'each value in '].find((words) => message.startsWith(`${words}${property} `));
  return lead === undefined ? `${path}: ${message}` : lead + path + message.slice(lead.length + property.length);
}
