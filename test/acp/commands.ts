import { argsToRun } from '../support/commands.js';

/** The command that serves what `description` says: see fixtures/program.ts. */
export const program = (description: object, nodeFlags: string[] = []) => [
  process.execPath,
  ...nodeFlags,
  ...argsToRun('test/acp/fixtures/program.ts'),
  JSON.stringify(description),
];
