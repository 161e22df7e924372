/** Every mistake that boot can report. Each has an entry in docs/errors.md. */
export const BOOT_CODES = [
  'NOT_A_MODULE',
  'BAD_PROVIDER',
  'BAD_OPTION',
  'NO_METADATA',
  'STANDARD_DECORATORS',
  'MISPLACED_DECORATOR',
  'UNKNOWN_DEPENDENCY',
  'MISSING_PROVIDER',
  'PRIVATE_PROVIDER',
  'AMBIGUOUS_PROVIDER',
  'BAD_EXPORT',
  'AMBIGUOUS_VALUE',
  'UNLISTED_CLASS',
  'DEPENDENCY_CYCLE',
  'SCOPE_MISMATCH',
  'BAD_NAME',
  'DUPLICATE_NAME',
  'UNKNOWN_NAME',
  'BAD_TEMPLATE',
  'BAD_HEADER',
  'UNKNOWN_INPUT',
  'PROTOCOL_NEEDED',
  'WRONG_HANDLER',
  'NO_ACP_VERSION',
  'SCOPES_WITHOUT_AUTH',
  'UNTYPED_FIELD',
  'UNTYPED_ARRAY',
  'MISSING_TYPE',
  'CONFLICTING_RULES',
  'INPUT_NOT_OBJECT',
  'BAD_SCHEMA',
  'BAD_DOCUMENT',
  'BAD_SKILL',
] as const;

/** The stable name of one kind of mistake. */
export type BootCode = (typeof BOOT_CODES)[number];

/** One mistake in a module. */
export interface BootProblem {
  code: BootCode;
  /** The class and member, such as `Notes.search`. */
  where: string;
  /** The cause, and then the fix. */
  message: string;
}

/** All the mistakes that were found in a module. */
export class BootError extends Error {
  override name = 'BootError';

  constructor(readonly problems: readonly BootProblem[]) {
    super(problems.map(({ code, where, message }) => `${where}: ${message} [${code}]`).join('\n'));
  }
}
