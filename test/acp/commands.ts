import { fileURLToPath } from 'node:url';

/** The path of a file in fixtures/. */
export const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));

/** The command that serves what `description` says: see fixtures/program.ts. */
export const program = (description: object, nodeFlags: string[] = []) => [
  process.execPath,
  ...nodeFlags,
  '--import',
  'ferrule/register',
  fixture('program.ts'),
  JSON.stringify(description),
];
