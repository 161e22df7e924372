import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from '../../api/log.js';
import { stderrLogger } from '../../common/log.js';
import { createConductor } from '../../server/create-conductor.js';
import { UsageError } from '../failure.js';
import { findProgram } from '../programs.js';
import { note } from '../terminal.js';

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error'] as const;

/** The options of `ferrule conductor`, which are the Rust conductor's. */
export interface ConductorFlags {
  name?: string;
  trace?: string;
  debug?: boolean;
  debugDir: string;
  log: (typeof LEVELS)[number];
  serve?: boolean;
}

function loggerFrom(least: ConductorFlags['log']): Logger {
  const at = (level: keyof Logger) =>
    LEVELS.indexOf(level) < LEVELS.indexOf(least) ? () => undefined : stderrLogger[level === 'debug' ? 'info' : level];
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

function debugTrace(folder: string): string {
  mkdirSync(folder, { recursive: true });
  const path = join(folder, `${new Date().toISOString().replaceAll(':', '-')}.jsonl`);
  note(`Tracing to ${path}`);
  return path;
}

/** `ferrule conductor`. */
export async function conduct(mode: 'agent' | 'proxy', commands: string[], flags: ConductorFlags): Promise<void> {
  if (flags.serve)
    throw new UsageError('--serve is not offered. Give --trace FILE, and then run `ferrule trace FILE`.');
  const proxies = (mode === 'agent' ? commands.slice(0, -1) : commands).map((line) => findProgram([line], 'proxy'));
  const agent = mode === 'agent' ? findProgram(commands.slice(-1), 'agent') : undefined;
  const trace = flags.trace ?? (flags.debug ? debugTrace(flags.debugDir) : undefined);
  await createConductor({ proxies, agent, name: flags.name, trace, logger: loggerFrom(flags.log) }).listen();
}
