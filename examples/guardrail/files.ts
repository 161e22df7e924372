import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where the guardrail's own files are. The agent may touch neither, even in its workspace. */
export class Files {
  constructor(
    readonly auditLog: string,
    readonly rules?: string,
  ) {}

  static fromEnvironment(): Files {
    const { GUARDRAIL_LOG: log, GUARDRAIL_RULES: rules } = process.env;
    return new Files(resolve(log || join(homedir(), '.guardrail', 'audit.jsonl')), rules ? resolve(rules) : undefined);
  }
}
