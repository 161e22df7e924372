import { homedir } from 'node:os';
import { posix } from 'node:path';
import { type AndOr, type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from 'unbash';
import { namedBy, STREAM } from './arguments.js';
import { anyOf, asFallbacks, Effects, type Folder, foldersAfterCd, type Run } from './effects.js';
import { expansionOf, hereTextOf } from './expansions.js';
import { isGlue, reachOf, scriptIn } from './programs.js';

/** These keep the work linear in the length of the line. */
const MAX_FOLDERS = 8;
const MAX_READINGS = 64;

/** Syntax that does nothing beyond what its children do. */
const PLAIN = new Set<SyntaxNode['type']>([
  ...(['Script', 'CompoundList', 'BraceGroup', 'If', 'Elif', 'Time', 'Negation'] as const),
  ...(['Literal', 'SingleQuoted', 'DoubleQuoted', 'FileDescriptor'] as const),
  ...(['HereString', 'HereDoc', 'HereDocDelimiter', 'HereDocBody'] as const),
]);

/** Words that a shell expands although the parser takes them as they stand: `~`, `a=~` and zsh's `=ls`. */
const EXPANDED = /^~|^\w+\+?=(.*:)?~|^=[^=]/s;

/** Where the shell may be once a command has succeeded, and once it has failed. */
interface Outcome {
  ok: Folder[];
  failed: Folder[];
}

const within = (folders: Folder[]): Outcome => ({ ok: folders, failed: folders });
const either = ({ ok, failed }: Outcome) => anyOf(ok, failed);
const valueOf = ({ text, value }: Word) => (/^~(\/|$)/.test(text) ? homedir() + value.slice(1) : value);

/** Follows a command line as Bash would, and notes its effects. Syntax that it does not know is a doubt. */
export class ShellReader {
  readonly effects = new Effects();
  #readings = 0;
  #isGuessing = false;
  /** How many pipes and process substitutions the present command writes into. */
  #pipes = 0;

  /** Reads text that is handed to a shell. */
  readScript(text: string, folders: Folder[]): void {
    if (/(?![\t\n])\p{Cc}/u.test(text)) this.#doubt('a control character');
    if (this.#mayReadMore()) this.#visit(parse(text), folders);
  }

  /** Reads a program and its arguments, with no shell between. */
  readWords(words: string[], folders: Folder[]): void {
    const [program = '', ...args] = words;
    const script = scriptIn(words);
    if (script !== undefined) {
      this.#addRun(words, 'glue');
      return this.readScript(script, folders);
    }
    const { isRunner, isUnclear, commandsAt = [], scripts = [] } = reachOf(words);
    const { moves, paths, guesses, passed } = namedBy(words, this.#pipes > 0);
    if (isGlue(words)) this.#addRun(words, 'glue');
    else this.#addRun(words, isRunner ? 'runner' : 'own', passed);
    if (program.includes('/')) this.#addRun([posix.basename(program), ...args], 'guess');
    if (isUnclear) this.#doubt(`what ${program} will do`);
    const reached = moves.reduce((from, move) => this.#limited(foldersAfterCd(move, from)), folders);
    this.effects.addPaths(paths, reached, guesses);

    const wasGuessing = this.#isGuessing;
    this.#isGuessing = true;
    for (const at of commandsAt) if (this.#mayReadMore()) this.readWords(args.slice(at), folders);
    // A program's name with a space in it is most likely a script that was quoted once too often.
    for (const text of /\s/.test(program) ? [program] : scripts) this.readScript(text, folders);
    this.#isGuessing = wasGuessing;
  }

  #visit(node: SyntaxNode, folders: Folder[]): Outcome {
    switch (node.type) {
      case 'Command':
        return this.#command(node, folders);
      case 'AndOr':
        return this.#andOr(node, folders);
      case 'Statement': {
        const outcome = this.#visit(node.command, folders);
        return node.background ? within(folders) : outcome;
      }
      case 'Pipeline': {
        // The last command runs in the shell itself under zsh, and in a copy under Bash.
        this.#visitPiped(node.commands.slice(0, -1), folders);
        const last = node.commands.slice(-1).flatMap((command) => either(this.#visit(command, folders)));
        return within(anyOf(folders, last));
      }
      case 'ProcessSubstitution':
        this.#visitPiped(node.script ? [node.script] : [], folders);
        return within(folders);
      case 'Redirected':
        for (const redirect of node.redirects) this.#visit(redirect, folders);
        return within(anyOf(either(this.#visit(node.command, folders)), asFallbacks(folders)));
      case 'Subshell':
        this.#visit(node.body, folders);
        return within(folders);
      case 'Script':
        for (const { message } of node.errors ?? []) this.#doubt(`the syntax (${message})`);
        break;
      case 'Redirect':
        this.#redirect(node, folders);
        break;
      case 'Assignment':
        this.effects.variables.push({
          name: node.name,
          value: node.value.type === 'Word' ? node.value.value : node.text,
        });
        if (node.index ?? node.append) this.#doubt(node.text);
        break;
      case 'Word':
        if (EXPANDED.test(node.text)) this.#doubt(node.text);
        break;
      default:
        if (!PLAIN.has(node.type)) this.#doubt('text' in node ? node.text : `the construct "${node.type}"`);
    }
    return this.#children(node, folders);
  }

  #visitPiped(nodes: SyntaxNode[], folders: Folder[]): void {
    this.#pipes++;
    for (const node of nodes) this.#visit(node, folders);
    this.#pipes--;
  }

  #children(node: SyntaxNode, start: Folder[]): Outcome {
    const isList = node.type === 'Script' || node.type === 'CompoundList' || node.type === 'BraceGroup';
    let folders = start;
    forEachChild(node, (child) => {
      const after = either(this.#visit(child, folders));
      // What is not part of a list may be skipped, as a branch is. A substitution has a shell of its own.
      if (child.type !== 'Script') folders = this.#limited(isList ? after : anyOf(folders, after));
    });
    return within(folders);
  }

  #andOr({ commands, operators }: AndOr, folders: Folder[]): Outcome {
    let [ok, failed]: [Folder[], Folder[]] = [folders, []];
    for (const [at, command] of commands.entries()) {
      const isOr = operators[at - 1] === '||';
      const next = this.#visit(command, isOr ? failed : ok);
      ok = this.#limited(anyOf(next.ok, isOr ? ok : []));
      failed = this.#limited(anyOf(next.failed, isOr ? [] : failed));
    }
    return { ok, failed };
  }

  #command(node: Command, folders: Folder[]): Outcome {
    const program = node.name ? valueOf(node.name) : '';
    for (const part of [...node.prefix, ...(node.name ? [node.name] : [])]) this.#visit(part, folders);
    const args = node.suffix.flatMap((part) => this.#wordsOf(part, program, folders));
    // To a plain sh, `ls &>log rm x` is two commands.
    const both = node.redirects.find(({ operator }) => operator.startsWith('&'));
    if (both && node.args.some(({ pos }) => pos > both.pos)) this.#doubt(`words after ${both.operator}`);
    if (!node.name) return within(folders);

    if (program === 'cd') return this.#cd(args, folders);
    if (program === 'export' && args.length > 0 && node.args.every(({ type }) => type === 'Assignment'))
      this.#addRun([program, ...args], 'glue');
    else this.readWords([program, ...args], folders);
    return within(folders);
  }

  /** The arguments that a part of a command stands for. */
  #wordsOf(part: Command['suffix'][number], program: string, folders: Folder[]): string[] {
    if (part.type !== 'Word') {
      this.#visit(part, folders);
      return part.type === 'Assignment' ? [part.text] : [];
    }
    const hereText = hereTextOf(part);
    if (hereText !== undefined) this.#addRun(['cat'], 'glue');
    const known = hereText === undefined ? expansionOf(part, program) : [hereText];
    if (!known) this.#visit(part, folders);
    return known ?? [valueOf(part)];
  }

  #cd(args: string[], folders: Folder[]): Outcome {
    this.#addRun(['cd', ...args], 'glue');
    const operands = args.filter((arg) => !/^-[LP-]$/.test(arg));
    const [target = homedir()] = operands;
    if (operands.length > 1 || /^[-+]/.test(target)) this.#doubt(`where cd ${args.join(' ')} leads`);
    this.effects.addPaths([target], folders);
    return { ok: foldersAfterCd(target, folders), failed: asFallbacks(folders) };
  }

  #redirect({ operator, target }: Redirect, folders: Folder[]): void {
    const path = target ? valueOf(target) : '';
    if (STREAM.test(path) || (operator.endsWith('&') && /^(\d+|-)$/.test(path))) return;
    this.effects.kinds.add(operator.includes('>') ? 'edit' : 'read');
    this.effects.addPaths([path], folders);
  }

  #addRun(words: string[], role: Run['role'], passed: string[] = []): void {
    this.effects.runs.push({ words, role: this.#isGuessing ? 'guess' : role, passed });
  }

  #limited(folders: Folder[]): Folder[] {
    if (folders.length > MAX_FOLDERS) this.#doubt('so many changes of folder');
    return folders.slice(0, MAX_FOLDERS);
  }

  #mayReadMore(): boolean {
    if (++this.#readings > MAX_READINGS) this.#doubt('so many commands within commands');
    return this.#readings <= MAX_READINGS;
  }

  #doubt(what: string): void {
    this.effects.doubts.push(what);
  }
}
