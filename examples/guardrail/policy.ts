import { Service, Session } from 'ferrule';
import type { CommandLine } from './command-line.js';
import { CommandPolicy } from './command-policy.js';
import { Rules, verdictFor } from './rules.js';
import { ask, byRule, deny, type Ruling, strictest } from './ruling.js';
import type { Variable } from './shell/effects.js';
import type { ToolCall } from './tool-call.js';
import { Workspace } from './workspace.js';

const KINDS_WITH_PATHS = ['read', 'search', 'edit', 'move', 'delete'];

/** What the rules say of each thing that an agent may want. It asks nobody, and changes nothing. */
@Service({ scope: 'session' })
export class Policy {
  constructor(
    private readonly rules: Rules,
    private readonly session: Session,
    private readonly workspace: Workspace,
    private readonly commands: CommandPolicy,
  ) {}

  async onFile(kind: 'read' | 'edit', path: string): Promise<Ruling> {
    const objection = await this.workspace.objectionTo([path]);
    return objection ? deny(objection) : this.#onKind(kind);
  }

  /** `approvals` is how many ways to go ahead the agent offers. */
  async onToolCall(call: ToolCall, approvals: number): Promise<Ruling> {
    const objection = await this.workspace.objectionTo(call.paths, this.session.cwd);
    if (objection) return deny(objection);
    const isVague = call.paths.length === 0 && KINDS_WITH_PATHS.includes(call.kind);
    return strictest(
      call.kind === 'execute' ? await this.#onExecute(call) : this.#onKind(call.kind),
      ...call.prose.flatMap((line) => this.commands.onProse(line)).filter(({ verdict }) => verdict === 'deny'),
      ...(approvals === 1 ? [] : [ask('the choice is for a person to make')]),
      ...(isVague ? [ask('the agent names no file')] : []),
    );
  }

  /** A command for the editor's terminal. One that no rule names is denied, unless the user has just approved it. */
  async onCommand(line: CommandLine, env: Variable[], isApproved: boolean): Promise<Ruling> {
    const variables = env.map((variable) => this.commands.onVariable(variable, 'deny'));
    return strictest(await this.commands.onLine(line, isApproved ? 'ask' : 'deny'), ...variables);
  }

  onOwnTool(name: string): Ruling {
    return byRule(verdictFor(this.rules.tools, name) ?? 'ask', 'this tool');
  }

  async #onExecute({ lines, prose, variables, alsoWants }: ToolCall): Promise<Ruling> {
    const byKind = this.#onKind('execute');
    const judge = (line: CommandLine) => this.commands.onLine(line, byKind.verdict);
    const [first, ...others] = await Promise.all(lines.map(judge));
    const extras = [
      ...variables.map((variable) => this.commands.onVariable(variable, 'ask')),
      ...alsoWants.map((kind) => this.#onKind(kind)),
    ];
    if (first) return strictest(first, ...others, ...extras);

    // Prose cannot lift the kind's verdict. A path in it is denied only if a rule shows that it is a command.
    const fromProse = await Promise.all(
      prose.map(async (line) => {
        const ruling = await judge(line);
        return ruling.verdict === 'deny' && this.commands.onProse(line).length === 0 ? ask(ruling.reason) : ruling;
      }),
    );
    return strictest(byKind, ...fromProse, ...extras);
  }

  #onKind(kind: string): Ruling {
    return byRule(verdictFor(this.rules.kinds, kind) ?? 'ask', `the kind "${kind}"`);
  }
}
