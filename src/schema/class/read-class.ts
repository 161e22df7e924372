import 'reflect-metadata';
import type { TransformMetadata, TypeMetadata } from 'class-transformer';
import type { Class, JsonSchema } from '../../api/schema-source.js';
import { messageOf } from '../../common/errors.js';
import type { Problems } from '../../common/problems.js';
import type { JsonObject } from '../../util/json.js';
import { descriptionsOf } from './annotations.js';
import type { Direction } from '../values/faults.js';
import { checkDeclaredType, type Evidence, FieldMistake, fieldShape } from './field-shape.js';
import { KeyMap } from '../values/key-map.js';
import type { Groups } from '../groups.js';
import { lineageOf } from './lineage.js';
import type { Field, Model, Tag } from './model.js';
import { brokenRule, customValidatorOf, isCustomCondition } from './rules.js';
import { ANY, type Shape, shapeWith } from '../values/shape.js';
import { Conversions, WAY } from '../libraries/transformer-metadata.js';
import { Condition, ownRules, registrationOf, type Rule, rulesOf, RuleType } from '../libraries/validator-metadata.js';

/** The one value that can be sent for a field with `@IsEmpty()`. */
const EMPTY = shapeWith({ string: true, values: [''] });

/** The properties of a class that some decorator declares, inherited ones first. */
export function declaredProperties(
  type: Class,
  conversions = new Conversions(type, 'input'),
  descriptions = descriptionsOf(type),
): string[] {
  const properties = new Set<string>();
  for (const ancestor of lineageOf(type)) for (const rule of ownRules(ancestor)) properties.add(rule.propertyName);
  for (const property of conversions.properties) properties.add(property);
  for (const property of descriptions.keys()) if (property !== undefined) properties.add(property);
  return [...properties];
}

/** Reads a class and those nested in it, and reports their mistakes. */
export class ClassReader {
  /** Every class met so far. */
  readonly models: Model[] = [];
  /** The groups that the decorators of those classes name. */
  readonly knownGroups = new Set<string>();

  constructor(
    private readonly direction: Direction,
    private readonly problems: Problems,
    private readonly groups?: Groups,
  ) {}

  readonly read = (type: Class, tag?: Tag): Model => {
    const known = this.models.find((model) => model.type === type && sameTag(model.tag, tag));
    if (known) return known;

    const conversions = new Conversions(type, this.direction, this.groups);
    const rules = rulesOf(type, this.groups);
    const otherGroupsOnly = this.#readGroups(type, rules, conversions);
    const descriptions = descriptionsOf(type);
    const keywords = descriptions.get(undefined);
    const model: Model = { slots: new KeyMap(), rest: undefined, type, fields: [], keywords, tag };
    // It is recorded before its fields are read, since a class may contain itself.
    this.models.push(model);
    if (tag) addTagSlot(model, tag);

    const blank = this.#construct(type);
    const declared = declaredProperties(type, conversions, descriptions);
    for (const property of new Set([...declared, ...Object.keys(blank)])) {
      if (conversions.hides(property) || otherGroupsOnly.has(property)) continue;
      try {
        if (declared.includes(property)) {
          const own = rules.filter((rule) => rule.propertyName === property);
          this.#add(model, this.#field(type, property, own, blank, conversions, descriptions.get(property)));
        } else if (blank[property] === undefined && (this.direction === 'input' || declared.length === 0)) {
          const message = 'It has no rule, so it would never be filled. Add one, such as @IsString(), or @Exclude().';
          throw new FieldMistake('UNTYPED_FIELD', message);
        }
      } catch (error) {
        if (!(error instanceof FieldMistake)) throw error;
        this.problems.add(error.code, `${type.name}.${property}`, error.message + this.#groupsNote());
      }
    }
    return model;
  };

  /**
   * Notes the groups that a class names. Gives the properties that only other groups check, which are left out of the
   * input, since nothing would check them here.
   */
  #readGroups(type: Class, applied: Rule[], conversions: Conversions): Set<string> {
    if (!this.groups) return new Set();
    const written = [...lineageOf(type).flatMap(ownRules), ...applied];
    for (const group of [...written.flatMap((rule) => rule.groups ?? []), ...conversions.namedGroups])
      this.knownGroups.add(group);
    const checkedBy = (rules: Rule[]) =>
      rules.filter((rule) => rule.type !== RuleType.condition).map((rule) => rule.propertyName);
    const checked = checkedBy(applied);
    return new Set(checkedBy(written).filter((property) => !checked.includes(property)));
  }

  #groupsNote(): string {
    return this.groups ? ` With groups ${JSON.stringify(this.groups)}, the rules of other groups do not count.` : '';
  }

  /** Defaults can be found only by constructing the class. */
  #construct(type: Class): JsonObject {
    try {
      return new type() as JsonObject;
    } catch (error) {
      const message = `Its constructor threw "${messageOf(error)}". Make it work without arguments.`;
      this.problems.add('BAD_SCHEMA', type.name, message);
      return {};
    }
  }

  #field(
    type: Class,
    property: string,
    rules: Rule[],
    blank: JsonObject,
    conversions: Conversions,
    keywords?: JsonSchema,
  ): Field {
    rules.forEach(checkRegistered);
    const typed = conversions.typeOf(property);
    const target = typed && targetOf(typed);
    const reflected: unknown = Reflect.getMetadata('design:type', type.prototype as object, property);
    const transforms = conversions.transformsOf(property);
    const transformed = transforms.length > 0;
    const constructed = Object.hasOwn(blank, property) ? blank[property] : undefined;

    const bare = this.#shape({ rules, reflected, target, typeOptions: typed?.options, keywords });
    // Output is checked in its JSON form, so there a `Date` may well have a rule for text.
    if (this.direction === 'input') checkDeclaredType({ rules, reflected });
    const initial = this.direction === 'input' ? usableDefault(constructed, rules, blank) : constructed;
    const nullable = bare.null || rules.some((rule) => rule.name === Condition.nullable);
    // A transform may take another form than the one that the rules check, unless `@Type` would convert it first.
    const lenient = transformed && !typed && this.direction === 'input';
    return {
      key: conversions.keyOf(property),
      property,
      shape: bare === ANY ? ANY : shapeWith({ ...bare, null: nullable, lenient }),
      required: initial === undefined && !mayBeMissing(rules),
      fallback: undefined,
      present: transformed && this.direction === 'output' ? presenter(property, transforms) : undefined,
      rules,
      keywords,
      initial,
      target,
      collection: reflected === Set ? Set : reflected === Map ? Map : undefined,
      transformed,
      accessor: descriptorOf(type, property) !== undefined,
    };
  }

  #shape(evidence: Evidence): Shape {
    try {
      return fieldShape(evidence, this.read);
    } catch (error) {
      // A field that must stay empty needs no type, so the rules that give it one may belong to other groups.
      if (this.groups && error instanceof FieldMistake && mustBeEmpty(evidence.rules)) return EMPTY;
      throw error;
    }
  }

  #add(model: Model, field: Field): void {
    model.fields.push(field);
    if (field.key === model.tag?.key) {
      if (model.tag.kept || !field.required || this.direction === 'output') return;
      const message = 'It is a discriminator, which is removed before it is checked. Set keepDiscriminatorProperty.';
      throw new FieldMistake('CONFLICTING_RULES', message);
    }
    if (model.slots.has(field.key)) {
      throw new FieldMistake('CONFLICTING_RULES', `Another field is also exposed as "${field.key}". Rename one.`);
    }
    // A getter's rules still run, but input cannot set it.
    const computed = this.direction === 'input' && field.accessor && !descriptorOf(model.type, field.property)?.set;
    if (!computed) model.slots.set(field.key, field);
  }
}

function sameTag(a: Tag | undefined, b: Tag | undefined): boolean {
  return a?.key === b?.key && a?.name === b?.name && a?.kept === b?.kept;
}

function addTagSlot(model: Model, { key, name }: Tag): void {
  const shape = shapeWith({ string: typeof name === 'string', number: typeof name === 'number', values: [name] });
  model.slots.set(key, { key, property: key, shape, required: true, present: () => name });
}

function mustBeEmpty(rules: Rule[]): boolean {
  const forbids = (rule: Rule) => rule.name === 'isEmpty' && !rule.each && !rule.validateIf;
  return rules.some(forbids) && !rules.some(isCustomCondition);
}

function mayBeMissing(rules: Rule[]): boolean {
  if (rules.some((rule) => rule.name === Condition.optional || rule.name === 'isEmpty' || isCustomCondition(rule))) {
    return true;
  }
  return rules.length > 0 && rules.every((rule) => rule.type === RuleType.allow || rule.validateIf);
}

/** A first value that the rules refuse, as in `@IsNotEmpty() name = ''`, is no default: the field must be sent. */
function usableDefault(value: unknown, rules: Rule[], owner: object): unknown {
  const broken = brokenRule(rules, value, owner);
  if (!broken) return value;
  if (!mayBeMissing(rules)) return undefined;
  const message = `It is optional, but its default fails the rule ${broken.name ?? ''}. Change or remove the default.`;
  throw new FieldMistake('CONFLICTING_RULES', message);
}

function checkRegistered(rule: Rule): void {
  const validator = rule.constraintCls && !registrationOf(rule.constraintCls) && customValidatorOf(rule);
  if (!validator) return;
  throw new FieldMistake('BAD_SCHEMA', `${validator.name} would never run. Mark it with @ValidatorConstraint().`);
}

function targetOf({ typeFunction, reflectedType }: Partial<TypeMetadata>): unknown {
  try {
    return typeFunction ? typeFunction() : reflectedType;
  } catch (error) {
    const message = `Its @Type threw "${messageOf(error)}". Name one class, or give a discriminator.`;
    throw new FieldMistake('MISSING_TYPE', message);
  }
}

function descriptorOf(type: Class, property: string): { set?: unknown } | undefined {
  const owner = lineageOf(type).findLast((ancestor) => Object.hasOwn(ancestor.prototype as object, property));
  return owner && Object.getOwnPropertyDescriptor(owner.prototype, property);
}

function presenter(key: string, transforms: TransformMetadata['transformFn'][]): Field['present'] {
  return (initial, obj) =>
    initial === undefined
      ? undefined
      : transforms.reduce<unknown>((value, next) => next({ value, key, obj, type: WAY.output, options: {} }), initial);
}
