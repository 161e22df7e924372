import type { Logger } from '../api/log.js';

/** Every warning of our own that an app can give. Each has an entry in docs/errors.md. */
export const WARNING_CODES = [
  'IGNORED_DECORATOR',
  'IGNORED_OPTION',
  'FOREIGN_DECORATOR',
  'SHADOWED_PROVIDER',
  'INHERITED_CONSTRUCTOR',
  'IGNORED_CONTAINER_SET',
  'SECOND_INSTANCE',
  'RESOLVE_FAILED',
  'GUARDED_SHARED_HANDLER',
  'RULE_IN_ONE_VERSION',
  'SESSION_ITEM_IN_CATALOG',
  'UNCHECKABLE_SCOPES',
  'UNMATCHED_FILTER',
  'SKIPPED_OPERATION',
  'UNCLEAR_TYPE',
  'MIXED_GROUPS',
  'SECOND_COPY',
  'MINIFIED_NAME',
  'PLAIN_RESULT',
] as const;

/** The stable name of one of our own warnings. */
export type WarningCode = (typeof WARNING_CODES)[number];

/** A mistake that does not stop the app. */
export interface Warning {
  code: string;
  /** The class and member. */
  where: string;
  /** The cause, and then the fix. */
  message: string;
}

/** Gathers an app's warnings, and logs each once. */
export class Warnings {
  readonly #found = new Map<string, Warning>();
  #logger: Logger | undefined;

  get all(): Warning[] {
    return [...this.#found.values()];
  }

  add(code: WarningCode, where: string, message: string): void {
    this.addForeign({ code, where, message });
  }

  /** Adds a warning whose code a user's feature chose. */
  addForeign(warning: Warning): void {
    const line = lineOf(warning);
    if (this.#found.has(line)) return;
    this.#found.set(line, warning);
    this.#logger?.warn({ code: warning.code }, line);
  }

  /** Logs those so far, and each later one. Until then they wait, since a boot error would make them noise. */
  logTo(logger: Logger): void {
    if (this.#logger) return;
    this.#logger = logger;
    for (const [line, { code }] of this.#found) logger.warn({ code }, line);
  }
}

const lineOf = ({ code, where, message }: Warning) => `${where}: ${message} [${code}]`;
