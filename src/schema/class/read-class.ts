import 'reflect-metadata';
import type { TransformMetadata, TypeMetadata } from 'class-transformer';
import type { Class, JsonSchema } from '../../api/schema-source.js';
import { messageOf } from '../../common/errors.js';
import type { Problems } from '../../common/problems.js';
import type { JsonObject } from '../../util/json.js';
import { descriptionsOf } from './annotations.js';
import type { Direction } from '../values/faults.js';
import { checkDeclaredType, FieldMistake, fieldShape } from './field-shape.js';
import { KeyMap } from '../values/key-map.js';
import { lineageOf } from './lineage.js';
import type { Field, Model, Tag } from './model.js';
import { brokenRule, customValidatorOf, isCustomCondition } from './rules.js';
import { ANY, shapeWith } from '../values/shape.js';
import { Conversions, WAY } from '../libraries/transformer-metadata.js';
import { Condition, ownRules, registrationOf, type Rule, rulesOf, RuleType } from '../libraries/validator-metadata.js';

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

  constructor(
    private readonly direction: Direction,
    private readonly problems: Problems,
  ) {}

  readonly read = (type: Class, tag?: Tag): Model => {
    const known = this.models.find((model) => model.type === type && sameTag(model.tag, tag));
    if (known) return known;

    const conversions = new Conversions(type, this.direction);
    const descriptions = descriptionsOf(type);
    const keywords = descriptions.get(undefined);
    const model: Model = { slots: new KeyMap(), rest: undefined, type, fields: [], keywords, tag };
    // Known before its fields are read, since they may lead back to it.
    this.models.push(model);
    if (tag) addTagSlot(model, tag);

    const blank = this.#construct(type);
    const declared = declaredProperties(type, conversions, descriptions);
    for (const property of new Set([...declared, ...Object.keys(blank)])) {
      if (conversions.hides(property)) continue;
      try {
        if (declared.includes(property)) {
          this.#add(model, this.#field(type, property, blank, conversions, descriptions.get(property)));
        } else if (blank[property] === undefined && (this.direction === 'input' || declared.length === 0)) {
          const message = 'It has no rule, so it would never be filled. Add one, such as @IsString(), or @Exclude().';
          throw new FieldMistake('UNTYPED_FIELD', message);
        }
      } catch (error) {
        if (!(error instanceof FieldMistake)) throw error;
        this.problems.add(error.code, `${type.name}.${property}`, error.message);
      }
    }
    return model;
  };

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

  #field(type: Class, property: string, blank: JsonObject, conversions: Conversions, keywords?: JsonSchema): Field {
    const rules = rulesOf(type).filter((rule) => rule.propertyName === property);
    rules.forEach(checkRegistered);
    const typed = conversions.typeOf(property);
    const target = typed && targetOf(typed);
    const reflected: unknown = Reflect.getMetadata('design:type', type.prototype as object, property);
    const transforms = conversions.transformsOf(property);
    const transformed = transforms.length > 0;
    const constructed = Object.hasOwn(blank, property) ? blank[property] : undefined;

    const bare = fieldShape({ rules, reflected, target, typeOptions: typed?.options, keywords }, this.read);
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
