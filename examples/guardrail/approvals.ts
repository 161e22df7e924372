import { resolve } from 'node:path';
import { Service, Session } from 'ferrule';
import type { CommandLine } from './command-line.js';
import type { ToolCall } from './tool-call.js';

/**
 * The calls that the user has approved. An agent that asks and then acts through the editor would otherwise raise a
 * second dialog. An approval covers each act of its call once, and ends with that call or at the next prompt.
 */
@Service({ scope: 'session' })
export class Approvals {
  readonly #byCall = new Map<string, { call: ToolCall; done: Set<string> }>();

  constructor(private readonly session: Session) {}

  grant(key: string, call: ToolCall): void {
    this.#byCall.set(key, { call, done: new Set() });
  }

  revoke(key: string): void {
    this.#byCall.delete(key);
  }

  revokeAll(): void {
    this.#byCall.clear();
  }

  /** To edit a file, an agent reads it first. */
  useForFile(access: 'read' | 'edit', path: string): boolean {
    const isThatFile = (named: string) => resolve(this.session.cwd ?? '', named) === path;
    return this.#use(
      `${access} ${path}`,
      ({ kind, paths }) => [access, 'edit'].includes(kind) && paths.some(isThatFile),
    );
  }

  useForCommand(line: CommandLine): boolean {
    return this.#use('run', ({ lines, prose }) =>
      (lines.length > 0 ? lines : prose).some((shown) => shown.isSameAs(line)),
    );
  }

  /** Each agent puts its own prefix before a tool's name. */
  useForTool(name: string): boolean {
    const isThatTool = (word: string) => word === name || word.endsWith(`_${name}`);
    return this.#use('call', ({ title = '', lines }) => lines.length === 0 && title.split(/[^\w-]+/).some(isThatTool));
  }

  #use(act: string, covers: (call: ToolCall) => boolean): boolean {
    const approval = [...this.#byCall.values()].find(({ call, done }) => !done.has(act) && covers(call));
    approval?.done.add(act);
    return approval !== undefined;
  }
}
