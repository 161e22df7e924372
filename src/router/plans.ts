import { NoInput, type OutputSource, type SchemaSource } from '../api/schema-source.js';
import { Problems } from '../common/problems.js';
import type { Settings } from '../common/settings.js';
import type { ServiceGraph } from '../container/graph.js';
import { compileInput, compileOutput, isDescribable } from '../schema/index.js';
import type { Plan, PlanOptions } from '../schema/plan.js';
import type { Target } from './target.js';

/** How an input is used. */
interface InputUse {
  comesAsText?: boolean;
  groups?: readonly string[];
}

/** Compiles an app's schemas under its settings, and registers the validators that they need. */
export class Plans {
  readonly #forms = new WeakMap<SchemaSource, Plan>();

  constructor(
    private readonly graph: ServiceGraph,
    private readonly settings: Settings,
  ) {}

  /** Where values can only come as text, reading a number from it is no repair, so `strictInput` does not apply. */
  input(source: SchemaSource, where: string, problems: Problems, { comesAsText, groups }: InputUse = {}): Plan {
    const options = { ...this.#options(where, problems), groups, ...(comesAsText && { strict: false }) };
    return this.#registered(compileInput(source, options), problems);
  }

  output(source: OutputSource, where: string, problems: Problems): Plan {
    return this.#registered(compileOutput(source, this.#options(where, problems)), problems);
  }

  /** The plan for a method's input: the `input` option, or else its first parameter's class. */
  inputOf(target: Target, given: SchemaSource | undefined, problems: Problems, use: InputUse): Plan | undefined {
    if (given) return this.input(given, target.where, problems, use);
    const [reflected] = target.parameterTypes;
    if (target.parameterTypes.length === 0 || reflected === NoInput) return undefined;
    if (isDescribable(reflected)) return this.input(reflected, target.where, problems, use);
    const message =
      'has a first parameter that is not a class, so its input cannot be described. Type it with a class that is ' +
      'imported without `type`, or give the `input` option. If it is the context, put `_: NoInput` before it, also imported without `type`.';
    problems.add('UNKNOWN_INPUT', target.where, message);
    return undefined;
  }

  /** The plan for a form, which boot cannot see. Throws a `BootError` if it has mistakes. */
  form(source: SchemaSource, where: string): Plan {
    const problems = new Problems();
    const plan = this.#forms.get(source) ?? this.input(source, where, problems);
    problems.check();
    this.#forms.set(source, plan);
    return plan;
  }

  #options(where: string, problems: Problems): PlanOptions {
    return { where, problems, strict: this.settings.strictInput, maxDepth: this.settings.limits.inputDepth };
  }

  #registered(plan: Plan, problems: Problems): Plan {
    for (const validator of plan.validators) this.graph.include(validator, problems);
    return plan;
  }
}
