// With library-check.ts, the only file that reads class-validator's private parts.
import type { MetadataStorage, ValidatorConstraintInterface } from 'class-validator';
import type { Class } from '../../api/schema-source.js';
import { lineageOf } from '../class/lineage.js';
import { lazyModule } from '../load.js';

/** One validation decorator on one field, as class-validator records it. */
export interface Rule {
  type: string;
  name?: string;
  target: object;
  propertyName: string;
  constraints?: unknown[];
  constraintCls?: ValidatorClass;
  each?: boolean;
  validateIf?: (object: object, value: unknown) => boolean;
}

/** A class that carries out a rule. */
export type ValidatorClass = Class<ValidatorConstraintInterface>;

/** The kinds of rule that class-validator treats in a way of their own. */
export const RuleType = {
  condition: 'conditionalValidation',
  nested: 'nestedValidation',
  allow: 'whitelistValidation',
} as const;

/** The names of the two conditions whose meaning is known. */
export const Condition = { optional: 'isOptional', nullable: 'isNullable' } as const;

// The storage is shared through a global, and this one module loads none of the validators.
const storageModule = lazyModule<{ getMetadataStorage(): MetadataStorage }>(
  'class-validator/cjs/metadata/MetadataStorage.js',
);
const storage = () => storageModule().getMetadataStorage();

/** The rules written on a class itself. */
export function ownRules(type: Class): Rule[] {
  return (storage() as unknown as { validationMetadatas: Map<object, Rule[]> }).validationMetadatas.get(type) ?? [];
}

/** The rules that class-validator applies to a class, own and inherited. */
export function rulesOf(type: Class): Rule[] {
  const lineage = lineageOf(type);
  if (lineage.length === 1) return ownRules(type);
  // The library decides what is inherited. Shown only the lineage, it need not search every loaded class.
  const validationMetadatas = new Map(lineage.map((ancestor) => [ancestor, ownRules(ancestor)]));
  return storage().getTargetValidationMetadatas.call(
    { validationMetadatas },
    type,
    '',
    false,
    false,
  ) as unknown as Rule[];
}

/** Records a rule, as a decorator would. */
export function addRule(rule: Rule): void {
  storage().addValidationMetadata(rule as unknown as Parameters<MetadataStorage['addValidationMetadata']>[0]);
}

/** Records that a field's rules apply only to values that pass a test. */
export function addCondition(
  target: object,
  propertyName: string,
  name: string,
  test: (value: unknown) => boolean,
): void {
  const constraints = [(_object: object, value: unknown) => test(value)];
  addRule({ type: RuleType.condition, name, target, propertyName, constraints });
}

/** What `@ValidatorConstraint()` recorded for a class. */
export function registrationOf(validator: ValidatorClass): { name: string | undefined; async: boolean } | undefined {
  return storage().getTargetValidatorConstraints(validator)[0];
}

/** Whether class-validator made this class itself, around a validator given as a plain object. */
export function isWrapper(validator: ValidatorClass): boolean {
  return validator.name === 'CustomConstraint' && String(validator).includes('validator.validate(value, ');
}
