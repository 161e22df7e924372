import type { TypeMetadata } from 'class-transformer';
import type { BootCode } from '../../api/boot-error.js';
import { isObject } from '../../util/json.js';
import type { Class, JsonSchema } from '../../api/schema-source.js';
import { KeyMap } from '../values/key-map.js';
import { isDescribable } from './lineage.js';
import type { Model, Tag } from './model.js';
import { distinctScalars, type ValueKind } from './rule-table.js';
import { argumentsOf, meaningOf } from './rules.js';
import { shapeOfSchema } from '../json-schema/schema-shape.js';
import { ANY, FREE_FORM, type Shape, shapeWith } from '../values/shape.js';
import { type Rule, rulesOf, RuleType } from '../libraries/validator-metadata.js';

/** What the decorators and the compiler say about one field's type. */
export interface Evidence {
  rules: Rule[];
  /** Its `design:type`. Compilers disagree about it, so it gives the shape only where the rules are silent. */
  reflected: unknown;
  /** What `@Type` names. */
  target: unknown;
  typeOptions: TypeMetadata['options'] | undefined;
  keywords: JsonSchema | undefined;
}

/** Reads a nested class. */
export type ReadModel = (type: Class, tag?: Tag) => Model;

/** Why a field has no shape. */
export class FieldMistake extends Error {
  constructor(
    readonly code: BootCode,
    message: string,
  ) {
    super(message);
  }
}

const KIND_OF_TYPE = new Map<unknown, ValueKind>([
  [String, 'string'],
  [Number, 'number'],
  [Boolean, 'boolean'],
  [Date, 'date'],
]);

/** Works out a field's shape, or throws a `FieldMistake`. */
export function fieldShape(evidence: Evidence, read: ReadModel): Shape {
  const { rules, reflected, target } = evidence;
  const ownRules = rules.filter((rule) => !rule.each);
  const itemRules = rules.filter((rule) => rule.each);
  const kinds = kindsAllowedBy(ownRules);

  if ((reflected === Map || reflected === Set) && !target) {
    throw new FieldMistake('MISSING_TYPE', 'JSON has no Map or Set. Name the type of its items with @Type(() => …).');
  }
  if (reflected === Map) {
    return shapeWith({ object: { slots: new KeyMap(), rest: itemShape(itemRules, evidence, read) } });
  }
  const declaredSingle = KIND_OF_TYPE.has(reflected) || isDescribable(reflected);
  const declaredList = reflected === Array || reflected === Set;
  if (!declaredList && !kinds?.includes('array') && (itemRules.length === 0 || declaredSingle)) {
    return valueShape(rules, evidence, read) ?? untyped(evidence);
  }
  if ((kinds && !kinds.includes('array')) || valuesAllowedBy(ownRules)) {
    const message = 'It is an array, but has a rule that no array can pass. Give that rule { each: true }.';
    throw new FieldMistake('CONFLICTING_RULES', message);
  }
  return shapeWith({ items: itemShape(itemRules, evidence, read) });
}

function itemShape(rules: Rule[], evidence: Evidence, read: ReadModel): Shape {
  const items = evidence.keywords?.items;
  const ofItem = { ...evidence, reflected: undefined, keywords: isObject(items) ? items : undefined };
  if (kindsAllowedBy(rules)?.includes('array')) return shapeWith({ items: itemShape([], ofItem, read) });
  const shape = valueShape(rules, ofItem, read);
  if (shape) return shape;
  throw new FieldMistake(
    'UNTYPED_ARRAY',
    "Its element's type is unknown. Add a rule for each item, such as @IsString({ each: true }), " +
      'or @ValidateNested() and @Type(() => Item).',
  );
}

function valueShape(rules: Rule[], evidence: Evidence, read: ReadModel): Shape | undefined {
  const { reflected, target, keywords } = evidence;
  const kinds = kindsAllowedBy(rules);
  const nested = nestedShape(evidence, read);
  if (nested) {
    if (kinds && !kinds.includes('object')) throw conflict();
    return nested;
  }
  const values = valuesAllowedBy(rules);
  if (values) return enumShape(values, kinds);

  const hint = KIND_OF_TYPE.get(target) ?? KIND_OF_TYPE.get(reflected);
  if (hint && (!kinds || kinds.includes(hint))) return shapeWith({ [hint]: true });
  if (kinds?.includes('object')) return shapeWith({ object: FREE_FORM });
  if (kinds) return shapeWith(Object.fromEntries(kinds.map((kind) => [kind, true])));
  const described = keywords && shapeOfSchema(keywords, { lenient: false, defaults: false });
  return described === ANY ? undefined : described;
}

function nestedShape({ rules, reflected, target, typeOptions }: Evidence, read: ReadModel): Shape | undefined {
  const validated = rules.some((rule) => rule.type === RuleType.nested);
  const { discriminator, keepDiscriminatorProperty: kept = false } = typeOptions ?? {};
  if (!discriminator && !isDescribable(target)) {
    if (!validated && !(isDescribable(reflected) && rulesOf(reflected).length > 0)) return undefined;
    const name = isDescribable(reflected) ? reflected.name : 'TheClass';
    const message = `Its class would not be built or checked. Give it both @ValidateNested() and @Type(() => ${name}).`;
    throw new FieldMistake('MISSING_TYPE', message);
  }
  if (!validated) {
    throw new FieldMistake('MISSING_TYPE', 'The rules of the class in its @Type would not run. Add @ValidateNested().');
  }
  if (!discriminator) return shapeWith({ object: read(target as Class) });

  const { property: key, subTypes } = discriminator;
  if (subTypes.length === 0 || !subTypes.every(({ value }) => isDescribable(value))) {
    const message = 'A subtype of its discriminator is missing. Define each class before the one that names it.';
    throw new FieldMistake('MISSING_TYPE', message);
  }
  const variants = new Map(subTypes.map(({ name, value }) => [name, read(value as Class, { key, name, kept })]));
  return shapeWith({ union: { tag: key, variants } });
}

function enumShape(candidates: readonly unknown[], kinds: readonly ValueKind[] | undefined): Shape {
  const kindOf = (value: unknown) => (Number.isInteger(value) ? 'integer' : (typeof value as ValueKind));
  const values = candidates.filter((value) => value !== null && (kinds?.includes(kindOf(value)) ?? true));
  if (values.length === 0) throw conflict();
  const flags = Object.fromEntries(values.map((value) => [kindOf(value), true]));
  return shapeWith({ ...flags, values, null: !kinds && candidates.includes(null) });
}

function untyped({ rules }: Evidence): Shape {
  if (rules.some((rule) => rule.type === RuleType.allow)) return ANY;
  throw new FieldMistake(
    'UNTYPED_FIELD',
    'Its type is unknown. Add a rule that gives one, such as @IsString(), or @Allow() for any JSON value.',
  );
}

/** Throws if the rules let through only values that the field's own type says it never holds. */
export function checkDeclaredType({ rules, reflected }: Pick<Evidence, 'rules' | 'reflected'>): void {
  const declared = KIND_OF_TYPE.get(reflected);
  if (!declared) return;
  const kinds = kindsAllowedBy(rules.filter((rule) => !rule.each))?.map<ValueKind>((kind) =>
    kind === 'integer' ? 'number' : kind,
  );
  if (!kinds || kinds.includes(declared)) return;
  const rule = `@Is${(reflected as Class).name}()`;
  const message = `It is declared a ${declared}, but its rules pass no ${declared}. Use ${rule}, or change its type.`;
  throw new FieldMistake('CONFLICTING_RULES', message);
}

/** The kinds of value that can pass all the rules, or `undefined` if no rule says. */
function kindsAllowedBy(rules: Rule[]): readonly ValueKind[] | undefined {
  const kinds = intersection(rules.map((rule) => meaningOf(rule)?.kinds));
  if (kinds?.length === 0) throw conflict();
  return kinds;
}

function valuesAllowedBy(rules: Rule[]): readonly unknown[] | undefined {
  const values = intersection(rules.map((rule) => meaningOf(rule)?.values?.(argumentsOf(rule))));
  return values && distinctScalars(values);
}

function intersection<T>(lists: (readonly T[] | undefined)[]): readonly T[] | undefined {
  let common: readonly T[] | undefined;
  for (const list of lists) if (list) common = common?.filter((item) => list.includes(item)) ?? list;
  return common;
}

function conflict(): FieldMistake {
  return new FieldMistake(
    'CONFLICTING_RULES',
    'No JSON value can pass all of its rules. Remove the one that is wrong.',
  );
}
