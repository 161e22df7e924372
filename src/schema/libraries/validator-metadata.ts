// With library-check.ts, the only file that reads class-validator's private parts.
import type { MetadataStorage, ValidationArguments, ValidatorConstraintInterface } from 'class-validator';
import { isStringRule, validatorStorage, validatorUtils } from '#late';
import type { Class } from '../../api/schema-source.js';
import { lineageOf } from '../class/lineage.js';
import type { Groups } from '../groups.js';
import { once } from '../../util/once.js';

/** One validation decorator on one field, as class-validator records it. */
export interface Rule {
  type: string;
  name?: string;
  target: object;
  propertyName: string;
  constraints?: unknown[];
  constraintCls?: ValidatorClass;
  each?: boolean;
  message?: string | ((args: ValidationArguments) => string);
  groups?: string[];
  /** Whether it applies whatever groups are asked for. */
  always?: boolean;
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
const storageModule = once(validatorStorage);
const storage = () => storageModule().getMetadataStorage();
const utilsModule = once(validatorUtils) as () => {
  ValidationUtils: { replaceMessageSpecialTokens(message: Rule['message'], args: ValidationArguments): string };
};

/** A rule as our copy of the library writes it. */
const sampleRule = once((): Rule | undefined => {
  const probe: object = { constructor: () => undefined };
  const IsString = isStringRule();
  IsString()(probe, 'field');
  const [rule] = ownRules(probe.constructor as Class);
  rulesByClass().delete(probe.constructor);
  return rule;
});

/** For each mapped type: how many of its first rules are copies, and what they would be for some groups. */
const copiedRules = new WeakMap<Class, { count: number; copiesFor(groups: Groups): Rule[] }>();

/** The rules written on a class itself. */
export function ownRules(type: Class): Rule[] {
  return rulesByClass().get(type) ?? [];
}

function rulesByClass(): Map<object, Rule[]> {
  return (storage() as unknown as { validationMetadatas: Map<object, Rule[]> }).validationMetadatas;
}

/** Whether another copy of class-validator than ours wrote a rule. Mapped types and our own decorators write plain ones. */
export function isFromOtherCopy(rule: Rule): boolean {
  return rule.constructor !== Object && rule.constructor !== sampleRule()?.constructor;
}

/** The rules that class-validator applies to a class, own and inherited. */
export function rulesOf(type: Class, groups?: Groups): Rule[] {
  const lineage = lineageOf(type);
  if (lineage.length === 1) return ownRulesIn(type, groups);
  // The library decides what is inherited. Shown only the lineage, it need not search every loaded class.
  const validationMetadatas = new Map(lineage.map((ancestor) => [ancestor, ownRulesIn(ancestor, groups)]));
  return storage().getTargetValidationMetadatas.call(
    { validationMetadatas },
    type,
    '',
    false,
    false,
  ) as unknown as Rule[];
}

function ownRulesIn(type: Class, groups: Groups): Rule[] {
  if (!groups) return ownRules(type);
  const isAskedFor = (rule: Rule) =>
    rule.always === true || !rule.groups?.length || rule.groups.some((group) => groups.includes(group));
  const copied = copiedRules.get(type);
  if (!copied) return ownRules(type).filter(isAskedFor);
  // Which rules a subclass replaces depends on the groups, so the copies are made again for these.
  return [...copied.copiesFor(groups), ...ownRules(type).slice(copied.count).filter(isAskedFor)];
}

/** Gives a new class the rules that another has for some properties. */
export function copyRules(from: Class, to: Class, properties: readonly string[]): void {
  const copiesFor = (groups: Groups) => {
    const rules = rulesOf(from, groups);
    const chosen = properties.flatMap((property) => rules.filter((rule) => rule.propertyName === property));
    return chosen.map((rule) => ({ ...rule, target: to }));
  };
  const copies = copiesFor(undefined);
  copies.forEach(addRule);
  copiedRules.set(to, { count: copies.length, copiesFor });
}

/** Records a rule, as a decorator would. */
function addRule(rule: Rule): void {
  storage().addValidationMetadata(rule as unknown as Parameters<MetadataStorage['addValidationMetadata']>[0]);
}

/** Records that a field's rules apply only to values that pass a test. */
export function addCondition(
  target: object,
  propertyName: string,
  name: string,
  test: (value: unknown) => boolean,
): void {
  addRule(condition(target, propertyName, name, test));
}

/** A rule that lets a field's other rules apply only to values that pass a test. */
export function condition(target: object, propertyName: string, name: string, test: (value: unknown) => boolean): Rule {
  const constraints = [(_object: object, value: unknown) => test(value)];
  return { type: RuleType.condition, name, target, propertyName, constraints };
}

/** A rule's message, with its function called and its `$property` and like tokens filled in. */
export function messageOfRule({ message = '' }: Rule, args: ValidationArguments): string {
  return utilsModule().ValidationUtils.replaceMessageSpecialTokens(message, args);
}

/** The validators that class-validator itself would run for a rule's class. */
export function stockValidators(validator: ValidatorClass): object[] {
  return storage().getTargetValidatorConstraints(validator);
}

/** What `@ValidatorConstraint()` recorded for a class. */
export function registrationOf(validator: ValidatorClass): { name: string | undefined; async: boolean } | undefined {
  return storage().getTargetValidatorConstraints(validator)[0];
}

/**
 * Whether class-validator made a rule's class itself, around a validator that was given as a plain object. It leaves
 * no mark on such a class, but always gives it one name and no constructor, and registers it under the rule's name.
 */
export function hasWrapper({ name, constraintCls }: Rule): boolean {
  if (!constraintCls || constraintCls.length > 0) return false;
  // A minifier takes the name away, but all such classes of a bundle still have one source.
  if (constraintCls.name !== 'CustomConstraint' && String(constraintCls) !== String(sampleRule()?.constraintCls))
    return false;
  const registration = registrationOf(constraintCls);
  return registration !== undefined && registration.name === name;
}
