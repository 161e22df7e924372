import { messageOf } from '../common/errors.js';
import { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import type { Identifier } from '../decorators/module.js';
import { checkCycles, type Recipe, withDependencies } from './recipe.js';

/** Gives a dependency from a host's own container, or nothing if the host has none. */
export type Resolve = (token: Identifier) => unknown;

/** A service that the host may supply. */
interface OpenQuestion {
  readonly id: Identifier;
  /** What to use if the host has none. It reports its own mistakes. */
  fallBack(problems: Problems): Recipe | undefined;
  /** Reports, for each asker that cannot do without it, that nothing provides it. */
  readonly onMissing: ((problems: Problems, cause: string) => void)[];
}

/** The `resolve` option. Boot cannot wait for it, so each service that it may supply is a blank until the start. */
export class HostContainer {
  readonly #blanks = new Map<Recipe, OpenQuestion>();
  readonly #answers = new Map<Identifier, Promise<{ value: unknown }>>();

  constructor(
    private readonly resolve: Resolve,
    private readonly warnings: Warnings,
  ) {}

  addBlank(recipe: Recipe, id: Identifier, fallBack: OpenQuestion['fallBack']): void {
    this.#blanks.set(recipe, { id, fallBack, onMissing: [] });
  }

  isBlank(recipe: Recipe): boolean {
    return this.#blanks.has(recipe);
  }

  /** Has `report` called if a blank turns out to have no provider. */
  require(recipe: Recipe, report: OpenQuestion['onMissing'][number]): void {
    this.#blanks.get(recipe)?.onMissing.push(report);
  }

  /** Fills the blanks that these services need. Rejects with a `BootError` for those that cannot be filled. */
  fill(recipes: readonly Recipe[]): Promise<void> | undefined {
    return this.#blanks.size > 0 && this.#blanksOf(recipes).length > 0 ? this.#fill(recipes) : undefined;
  }

  #blanksOf(recipes: readonly Recipe[]): Recipe[] {
    return [...new Set(recipes.flatMap(withDependencies))].filter((recipe) => this.#blanks.has(recipe));
  }

  async #fill(recipes: readonly Recipe[]): Promise<void> {
    const problems = new Problems();
    const filled = new Map<Recipe, OpenQuestion>();
    // What stands in for one blank may need further ones.
    for (let blanks = this.#blanksOf(recipes); blanks.length > 0;) {
      for (const blank of blanks) {
        const question = this.#blanks.get(blank);
        if (question) await this.#fillOne(blank, filled.set(blank, question).get(blank) as OpenQuestion, problems);
      }
      blanks = this.#blanksOf(recipes).filter((blank) => !filled.has(blank));
    }
    checkCycles(recipes, problems);
    // After a mistake they stay blank, so that the next start meets it again.
    problems.check();
    for (const blank of filled.keys()) this.#blanks.delete(blank);
  }

  async #fillOne(blank: Recipe, question: OpenQuestion, problems: Problems): Promise<void> {
    const { id } = question;
    let failure: string | undefined;
    try {
      const { value } = await this.#ask(id);
      if (value != null) return void (blank.make = () => value);
    } catch (error) {
      failure = `\`resolve\` threw "${messageOf(error)}"`;
    }
    const own = question.fallBack(problems);
    if (own) {
      const make: Recipe['make'] = ([instance]) => instance;
      Object.assign(blank, { id: undefined, type: own.type, transient: own.transient, parameters: [own], make });
    } else for (const report of question.onMissing) report(problems, failure ?? '`resolve` gave nothing');
    if (failure === undefined) return;
    const message = `is not the host's, since ${failure}. Return nothing for what the host lacks, or list it in providers.`;
    if (own || question.onMissing.length === 0) this.warnings.add('RESOLVE_FAILED', blank.name, message);
  }

  /** A failure is not kept: the host may not have been ready. */
  #ask(id: Identifier): Promise<{ value: unknown }> {
    let answer = this.#answers.get(id);
    if (answer) return answer;
    answer = (async () => ({ value: await this.resolve(id) }))();
    this.#answers.set(id, answer);
    answer.catch(() => this.#answers.delete(id));
    return answer;
  }
}
