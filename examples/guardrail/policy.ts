import { Service, Session } from 'ferrule';
import type { CommandLine } from './command-line.js';
import { Rules, type Verdict, verdictFor } from './rules.js';
import type { ToolCall } from './tool-calls.js';
import { Workspace } from './workspace.js';

/** A verdict, and why. */
export interface Ruling {
  verdict: Verdict;
  reason: string;
}

const KINDS_WITH_PATHS = ['read', 'search', 'edit', 'move', 'delete'];

const deny = (reason: string): Ruling => ({ verdict: 'deny', reason });

const byRule = (verdict: Verdict, what: string): Ruling => ({
  verdict,
  reason: `the rules ${{ allow: 'allow', ask: 'ask about', deny: 'do not allow' }[verdict]} ${what}`,
});

/** What the rules say of each thing that an agent may want. It asks nobody, and changes nothing. */
@Service({ scope: 'session' })
export class Policy {
  constructor(
    private readonly rules: Rules,
    private readonly session: Session,
    private readonly workspace: Workspace,
  ) {}

  async onFile(kind: 'read' | 'edit', path: string): Promise<Ruling> {
    const objection = await this.workspace.objectionTo([path]);
    return objection ? deny(objection) : this.#onKind(kind);
  }

  /** `approvals` is how many ways to go ahead the agent offers. */
  async onToolCall({ kind = 'other', paths }: ToolCall, approvals: number): Promise<Ruling> {
    const objection = await this.workspace.objectionTo(paths, this.session.cwd);
    if (objection) return deny(objection);
    const ruling = this.#onKind(kind);
    if (ruling.verdict !== 'allow') return ruling;
    if (approvals !== 1) return { verdict: 'ask', reason: 'the choice is for a person to make' };
    const isVague = paths.length === 0 && KINDS_WITH_PATHS.includes(kind);
    return isVague ? { verdict: 'ask', reason: 'the agent names no file' } : ruling;
  }

  async onCommand(line: CommandLine, cwd: string, env: { name: string; value: string }[]): Promise<Ruling> {
    // PATH, LD_PRELOAD, GIT_PAGER and their like would turn an allowed command into any other.
    const variable = env.find(({ name }) => !this.rules.env.includes(name));
    if (variable) return deny(`the rules do not allow setting ${variable.name}`);
    const objection =
      line.objection ??
      (await this.workspace.objectionTo([cwd])) ??
      (await this.workspace.objectionTo(line.possiblePaths, cwd));
    return objection ? deny(objection) : byRule(line.verdictIn(this.rules.commands), 'this command');
  }

  onOwnTool(name: string): Ruling {
    return byRule(verdictFor(this.rules.tools, name) ?? 'ask', 'this tool');
  }

  #onKind(kind: string): Ruling {
    return byRule(verdictFor(this.rules.kinds, kind) ?? 'ask', `the kind "${kind}"`);
  }
}
