import { BootError } from '../../api/boot-error.js';
import type { Logger } from '../../api/log.js';
import { stderrLogger } from '../../common/log.js';
import type { Warning } from '../../common/warnings.js';
import { App } from '../../server/app.js';
import { toJson } from '../../util/json.js';
import { warningsAbout } from '../advice/items.js';
import { warningsAboutViews } from '../advice/views.js';
import { type ChainReport, reportChains } from '../chain-report.js';
import { type DocumentFlags, isDocument } from '../document-flags.js';
import { Exit } from '../failure.js';
import { loadModuleFile } from '../module-file.js';
import { oneLine, print, printJson, table } from '../terminal.js';

/** The options of `ferrule check`. */
export interface CheckFlags extends DocumentFlags {
  budget?: number;
  strict?: boolean;
  ignore?: string[];
  start?: boolean;
  json?: boolean;
}

interface Report {
  errors: readonly Warning[];
  warnings: Warning[];
  tools: { name: string; bytes: number }[];
  chains: ChainReport[];
  /** What the check could not see. */
  notes: string[];
}

const NOT_STARTED = 'The app was not started, so what its services and mounts add is not checked. Add --start.';

/** Boot warnings, which carry a code, go in the report instead. */
const LOGGER: Logger = {
  ...stderrLogger,
  warn: (fields, message) => 'code' in fields || stderrLogger.warn(fields, message),
};

function inspect(app: App, { budget = Infinity, start = false }: CheckFlags): Report {
  const { registry, settings } = app;
  const tools = registry.list('tool');
  const items = [...tools, ...registry.list('resource'), ...registry.list('prompt')];
  const sizes = tools.map(({ key, listing, target }) => ({ key, target, bytes: Buffer.byteLength(toJson(listing)) }));
  return {
    errors: sizes
      .filter(({ bytes }) => bytes > budget)
      .map(({ target, bytes }) => ({
        code: 'OVER_BUDGET',
        where: target.where,
        message: `is listed in ${bytes} bytes, and the budget is ${budget}. Shorten its descriptions, or split it.`,
      })),
    warnings: [
      ...app.warnings.all,
      ...warningsAbout(items, settings),
      ...warningsAboutViews(app, start || !registry.growing.includes('resource')),
    ],
    tools: sizes.map(({ key, bytes }) => ({ name: key, bytes })),
    chains: reportChains(app, items),
    notes: [],
  };
}

async function reportOn(file: string, flags: CheckFlags): Promise<Report> {
  // To start a document is only to read it.
  const { start = isDocument(file) } = flags;
  try {
    const { module, options } = await loadModuleFile(file, flags);
    // With the real backend, it would take tasks from the replicas that serve.
    const app = new App(module, { ...options, logger: LOGGER, ...(start && { backend: undefined }) });
    if (!start) return { ...inspect(app, flags), notes: app.learnsAtStart ? [NOT_STARTED] : [] };
    const release = await app.lease();
    try {
      return inspect(app, flags);
    } finally {
      await release();
    }
  } catch (error) {
    if (error instanceof BootError) return { errors: error.problems, warnings: [], tools: [], chains: [], notes: [] };
    throw error;
  }
}

function format({ errors, warnings, tools, chains, notes }: Report): string {
  const lines = (level: string, findings: readonly Warning[]) =>
    findings.map(({ code, where, message }) => oneLine(`${level}: ${where}: ${message} [${code}]`));
  const count = (noun: string, { length }: readonly unknown[]) => `${length} ${noun}${length === 1 ? '' : 's'}`;
  const total = { name: '(all)', bytes: tools.reduce((sum, { bytes }) => sum + bytes, 0) };
  const sizes = (tools.length > 1 ? [...tools, total] : tools).map(({ name, bytes }) => [name, String(bytes)]);
  const steps = chains.map(({ protocol, from, method, item = '', steps: names }) => [
    protocol,
    from,
    `${method} ${item}`,
    names.join(' → '),
  ]);
  return [
    table(['TOOL', 'BYTES'], sizes),
    table(['PROTOCOL', 'FROM', 'MESSAGE', 'CHAIN'], steps),
    [...lines('error', errors), ...lines('warning', warnings), ...notes.map((note) => `note: ${note}`)].join('\n'),
    `${count('error', errors)}, ${count('warning', warnings)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** `ferrule check`. Unless asked to, it starts no service, so it runs where the module's databases are out of reach. */
export async function check(file: string, flags: CheckFlags): Promise<number> {
  const { strict, json, ignore = [] } = flags;
  const report = await reportOn(file, flags);
  report.warnings = report.warnings.filter(({ code }) => !ignore.includes(code));
  if (json) printJson(report);
  else print(format(report));
  return report.errors.length > 0 || (strict && report.warnings.length > 0) ? Exit.failed : Exit.ok;
}
