import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from '../../api/log.js';
import { stderrLogger } from '../../common/log.js';
import { createConductor } from '../../server/create-conductor.js';
import { UsageError } from '../failure.js';
import { findProgram } from '../programs.js';
import { checkRunFlags } from '../serve.js';
import { serveAcp } from '../serve-port.js';
import { note } from '../terminal.js';

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'off'];

/** The options of `ferrule conductor`, which are the Rust conductor's and `--port`. */
export interface ConductorFlags {
  name?: string;
  trace?: string;
  debug?: boolean;
  debugDir: string;
  log: string;
  serve?: boolean;
  port?: number;
  host?: string;
}

/** Takes a Rust filter, such as `info,conductor=debug`. We have one log, so its most detailed level counts. */
function leastLevel(filter: string): number {
  const levels = filter.split(',').map((directive) => {
    // A module's name alone turns all its levels on.
    const level = /^[^=]*(conductor|_|::)[^=]*$/.test(directive) ? 'trace' : directive.replace(/^.*=/, '');
    return LEVELS.indexOf(level.trim().toLowerCase());
  });
  if (!levels.includes(-1)) return Math.min(...levels);
  throw new UsageError(`--log takes a level or NAME=level, and the levels are ${LEVELS.join(', ')}.`);
}

function loggerFrom(filter: string): Logger {
  const least = leastLevel(filter);
  const at = (level: keyof Logger) =>
    LEVELS.indexOf(level) < least ? () => undefined : stderrLogger[level === 'debug' ? 'info' : level];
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
  const { port, host } = flags;
  checkRunFlags([], flags);
  const proxies = (mode === 'agent' ? commands.slice(0, -1) : commands).map((line) => findProgram([line], 'proxy'));
  const agent = mode === 'agent' ? findProgram(commands.slice(-1), 'agent') : undefined;
  const trace = flags.trace ?? (flags.debug ? debugTrace(flags.debugDir) : undefined);
  const conductor = createConductor({ proxies, agent, name: flags.name, trace, logger: loggerFrom(flags.log) });
  await (port === undefined ? conductor.listen() : serveAcp(conductor, { port, host }));
}
