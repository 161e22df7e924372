import type { ConfigOptionOptions, TextKind } from '../api/turns.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import { isObject } from '../util/json.js';
import type { Route } from './routes.js';
import type { Target } from './target.js';

const KINDS: readonly TextKind[] = ['message', 'thought', 'terminal'];
const DEFAULT_KINDS: readonly TextKind[] = ['message', 'thought'];

const DECORATORS: Record<string, string | undefined> = {
  turn: '@OnTurn',
  session: '@OnSession',
  command: '@Command',
  option: '@ConfigOption',
  text: '@OnText',
};

/** A `@ConfigOption`, with its defaults filled in. */
export interface OptionRoute {
  readonly route: Route<'option'>;
  readonly choices: readonly Exclude<ConfigOptionOptions['values'][number], string>[];
}

const isText = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';

/** What an app has of the decorators that work alike in both versions of ACP, checked and in the order written. */
export class TurnRoutes {
  readonly all: readonly Route[];
  readonly hooks: Target[] = [];
  /** By name. */
  readonly commands = new Map<string, Route<'command'>>();
  /** By id. */
  readonly options = new Map<string, OptionRoute>();
  readonly rewriters = new Map<TextKind, Target[]>();
  /** Whether there is an `@OnTurn`. Those stand in the chain of `session/prompt`. */
  readonly wrapsTurns: boolean;

  constructor(routes: readonly Route[], problems: Problems) {
    this.all = routes.filter(({ kind }) => DECORATORS[kind]);
    this.wrapsTurns = this.all.some(({ kind }) => kind === 'turn');
    for (const route of this.all) {
      if (route.kind === 'session') this.hooks.push(route.target);
      else if (route.kind === 'command') this.#addCommand(route, problems);
      else if (route.kind === 'option') this.#addOption(route, problems);
      else if (route.kind === 'text') this.#addRewriter(route, problems);
    }
  }

  /** Throws if some would never run, since an agent's and a client's handlers see only what the other side sends. */
  checkFit(position: 'agent' | 'client'): void {
    const problems = new Problems();
    for (const { kind, target } of this.all.filter(({ kind }) => (kind === 'text') === (position === 'agent'))) {
      const cause =
        position === 'agent' ? 'rewrites what another agent says' : "serves an editor's sessions and prompts";
      const message = `would never run in ${position === 'agent' ? 'an agent' : 'a client'}: ${DECORATORS[kind] ?? ''} ${cause}. Move it to a proxy.`;
      problems.add('WRONG_HANDLER', target.where, message);
    }
    problems.check();
  }

  #addCommand(route: Route<'command'>, problems: Problems): void {
    const { options, target } = route;
    checkOptionNames(options, ['name', 'description', 'hint'], target.where, problems);
    if (!isObject(options)) return;
    const { name = target.name, description, hint } = options;
    if (typeof name !== 'string' || !/^[^\s/]+$/.test(name))
      problems.add('BAD_NAME', target.where, `is the command "${name}". Name it in one word, without the slash.`);
    if (!isText(description) || (hint !== undefined && !isText(hint)))
      problems.add('BAD_OPTION', target.where, 'needs text as its `description`, and as its `hint` if it has one.');
    const earlier = this.commands.get(name)?.target.where;
    if (earlier)
      problems.add('DUPLICATE_NAME', target.where, `is the command /${name}, and so is ${earlier}. Rename one.`);
    this.commands.set(name, route);
  }

  #addOption(route: Route<'option'>, problems: Problems): void {
    const { options, target, service } = route;
    const refuse = (message: string) => problems.add('BAD_OPTION', target.where, message);
    checkOptionNames(options, ['id', 'name', 'description', 'values'], target.where, problems);
    if (!isObject(options)) return;
    const { id = target.name, name, description, values } = options;
    if (!isText(id) || !isText(name) || (description !== undefined && !isText(description)))
      refuse('needs text as its `name`, and as its `id` and `description` if it has them.');
    const given: unknown[] = Array.isArray(values) ? values : [];
    const choices = given.map((value) => (isObject(value) ? value : { value, name: value }));
    if (choices.length === 0 || !choices.every((choice) => typeof choice.value === 'string' && isText(choice.name)))
      refuse("needs `values`: a list of strings, or of { value, name }. ACP's values are strings, so write '1' for 1.");
    else if (new Set(choices.map(({ value }) => value)).size < choices.length)
      refuse('has one of its `values` twice. Remove one.');
    if (service.recipe.lifetime !== 'session' || service.recipe.transient) {
      const message = "is an option of one session, but its class is not. Give it @Service({ scope: 'session' }).";
      problems.add('SCOPE_MISMATCH', target.where, message);
    }
    const earlier = this.options.get(id)?.route.target.where;
    if (earlier)
      problems.add('DUPLICATE_NAME', target.where, `is the option "${id}", and so is ${earlier}. Give one an \`id\`.`);
    this.options.set(id, { route, choices: choices as unknown as OptionRoute['choices'] });
  }

  #addRewriter({ options, target }: Route<'text'>, problems: Problems): void {
    checkOptionNames(options, ['kinds'], target.where, problems);
    const given: unknown = isObject(options) ? (options.kinds ?? DEFAULT_KINDS) : DEFAULT_KINDS;
    const kinds = Array.isArray(given) ? KINDS.filter((kind) => given.includes(kind)) : [];
    if (kinds.length === 0 || kinds.length < new Set(given as unknown[]).size)
      problems.add('BAD_OPTION', target.where, `needs as its \`kinds\` a list of one or more of: ${KINDS.join(', ')}.`);
    for (const kind of kinds) this.rewriters.set(kind, [...(this.rewriters.get(kind) ?? []), target]);
  }
}
