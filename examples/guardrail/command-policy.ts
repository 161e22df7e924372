import { Service } from 'ferrule';
import type { CommandLine } from './command-line.js';
import { Rules, type Verdict, verdictFor } from './rules.js';
import { ask, byRule, deny, type Ruling, strictest } from './ruling.js';
import type { Effects, Run, Variable } from './shell/effects.js';
import { gitCallOf } from './shell/git.js';
import { SYSTEM_SHELL } from './shell/programs.js';
import { MAX_PATH, Workspace } from './workspace.js';

const MAX_LENGTH = 32_768;
const MAX_MENTIONS = 64;

/** Variables that change only how output looks, each with the values for which that holds. */
const HARMLESS: [name: RegExp, value: RegExp][] = [
  [/^(TERM|COLORTERM|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|COLUMNS|LINES|LANG|LC_[A-Z]+)$/, /^[\w.@+-]*$/],
  [/^(CI|GIT_TERMINAL_PROMPT)$/, /^\w*$/],
  [/^(GIT_)?PAGER$/, /^(cat)?$/],
  [/^SHELL$/, SYSTEM_SHELL],
];

const ALLOWED = byRule('allow', 'this command');

/** What the rules say of a command line: the strictest of what they say of its parts. */
@Service({ scope: 'session' })
export class CommandPolicy {
  constructor(
    private readonly rules: Rules,
    private readonly workspace: Workspace,
  ) {}

  /** `unlisted` is the verdict for a program that no rule names. */
  async onLine(line: CommandLine, unlisted: Verdict): Promise<Ruling> {
    if (line.text.length > MAX_LENGTH) return deny(`the command is longer than ${MAX_LENGTH} characters`);
    const objection = await this.workspace.objectionTo([line.cwd]);
    if (objection) return deny(objection);
    const effects = line.read();
    return strictest(
      effects.runs.length > 0 ? ALLOWED : byRule(unlisted, 'this command'),
      ...effects.runs.map((run) => this.#onRun(run, unlisted)),
      ...effects.variables.map((variable) => this.onVariable(variable, unlisted === 'deny' ? 'deny' : 'ask')),
      await this.#onPaths(effects),
      ...[...effects.kinds].map((kind) => byRule(verdictFor(this.rules.kinds, kind) ?? 'ask', `the kind "${kind}"`)),
      ...effects.doubts.map((doubt) => ask(`the guardrail cannot judge ${doubt}`)),
    );
  }

  /** The rulings of the rules that name a program in a text, which may be no command at all. */
  onProse(line: CommandLine): Ruling[] {
    if (line.text.length > MAX_LENGTH) return [];
    return line.read().runs.flatMap((run) => (this.#ruleFor(run.words) ? this.#onRun(run, 'allow') : []));
  }

  /** PATH, LD_PRELOAD, GIT_PAGER and their like would turn an allowed command into any other. */
  onVariable({ name, value }: Variable, unlisted: Verdict): Ruling {
    const isHarmless = HARMLESS.some(([names, values]) => names.test(name) && values.test(value));
    return isHarmless || this.rules.env.includes(name) ? ALLOWED : byRule(unlisted, `setting ${name}`);
  }

  #onRun({ words, role, passed }: Run, unlisted: Verdict): Ruling {
    const rule = this.#ruleFor(words);
    const needsRule = role === 'own' || role === 'runner';
    const verdict = verdictFor(this.rules.commands, rule ?? '') ?? (needsRule ? unlisted : 'allow');
    const [program = ''] = words;
    if (verdict === 'allow' && role === 'runner' && !rule?.includes(' ')) return ask(`${program} can run any command`);
    const stricter =
      verdict === 'allow' ? (this.#stricterRuleWithin(words, rule) ?? this.#ruleAmong(passed)) : undefined;
    return stricter ? ask(`this command may be ${stricter}`) : byRule(verdict, `this command: ${rule ?? program}`);
  }

  /** A longer rule that would match but for the words in between, as `git push` would `git -C . push`. */
  #stricterRuleWithin([program, ...args]: string[], matched = ''): string | undefined {
    const git = program === 'git' ? gitCallOf(args) : undefined;
    return Object.entries(this.rules.commands).find(([rule, verdict]) => {
      const [first, ...others] = rule.split(' ');
      const [second = '-'] = others;
      if (git?.isPlain && second !== git.subcommand && !second.startsWith('-')) return false;
      const isLonger = matched === '' || rule.startsWith(`${matched} `);
      return verdict !== 'allow' && isLonger && first === program && others.every((word) => args.includes(word));
    })?.[0];
  }

  /** Any program may run its arguments, as `uv run touch x` does. This finds a rule there that does not allow. */
  #ruleAmong(passed: string[]): string | undefined {
    const programs = new Set(Object.keys(this.rules.commands).map((rule) => rule.split(' ')[0]));
    const words = passed.flatMap((arg) => arg.split(/[\s;&|()<>{}[\]`'",=!\\]+/));
    let mentions = 0;
    for (const [at, word] of words.entries()) {
      const program = programs.has(word) ? word : word.replace(/^.*\/\.?bin\/|(?<=\w)@.*/g, '');
      if (!programs.has(program)) continue;
      if (++mentions > MAX_MENTIONS) return program;
      const command = [program, ...words.slice(at + 1)];
      const rule = this.#ruleFor(command);
      const stricter = rule && this.rules.commands[rule] !== 'allow' ? rule : this.#stricterRuleWithin(command, rule);
      if (stricter) return stricter;
    }
    return undefined;
  }

  /** The longest rule that the words start with. */
  #ruleFor(words: string[]): string | undefined {
    return Object.keys(this.rules.commands)
      .filter((rule) => rule.split(' ').every((word, at) => word === words[at]))
      .sort((a, b) => b.length - a.length)[0];
  }

  async #onPaths({ paths }: Effects): Promise<Ruling> {
    let ruling = ALLOWED;
    for (const { names, guesses, from } of paths.values()) {
      // A longer word is a script or a message, though a program could still tidy it into a path.
      const isShort = (name: string) => from.path.length + name.length < MAX_PATH;
      if (![...names, ...guesses].every(isShort)) ruling = ask('the guardrail cannot judge so long a word');
      const objection = await this.workspace.objectionTo([...names].filter(isShort), from.path);
      if (objection && !from.isFallback) return deny(objection);
      if (objection) ruling = ask(`if a cd fails, ${objection}`);
      if (ruling !== ALLOWED) continue;

      const unsure = [...guesses].filter((guess) => !names.has(guess));
      const suspicion = await this.workspace.objectionTo(unsure, from.path);
      if (suspicion) ruling = ask(`if it is a path, ${suspicion}`);
      const glob = [...guesses].find((guess) => this.workspace.mayMatchHidden(guess));
      if (glob) ruling = ask(`${glob} may match a hidden name`);
    }
    return ruling;
  }
}
