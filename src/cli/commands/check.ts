import { BootError } from '../../api/boot-error.js';
import { toJson } from '../../util/json.js';
import { App } from '../../server/app.js';
import { type Finding, warningsAbout } from '../advice.js';
import { type ChainReport, reportChains } from '../chain-report.js';
import { Exit } from '../failure.js';
import { loadModuleFile } from '../module-file.js';
import { oneLine, print, printJson, table } from '../terminal.js';

/** The options of `ferrule check`. */
export interface CheckFlags {
  budget?: number;
  strict?: boolean;
  json?: boolean;
}

interface Report {
  errors: readonly Finding[];
  warnings: Finding[];
  tools: { name: string; bytes: number }[];
  chains: ChainReport[];
}

function inspect(app: App, budget = Infinity): Report {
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
    warnings: items.flatMap((item) => warningsAbout(item, settings.info.name)),
    tools: sizes.map(({ key, bytes }) => ({ name: key, bytes })),
    chains: reportChains(app, items),
  };
}

async function reportOn(file: string, budget?: number): Promise<Report> {
  try {
    const { module, options } = await loadModuleFile(file);
    return inspect(new App(module, options), budget);
  } catch (error) {
    if (error instanceof BootError) return { errors: error.problems, warnings: [], tools: [], chains: [] };
    throw error;
  }
}

function format({ errors, warnings, tools, chains }: Report): string {
  const lines = (level: string, findings: readonly Finding[]) =>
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
    [...lines('error', errors), ...lines('warning', warnings)].join('\n'),
    `${count('error', errors)}, ${count('warning', warnings)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** `ferrule check`. It starts no service, so it runs where the module's databases are out of reach. */
export async function check(file: string, { budget, strict, json }: CheckFlags): Promise<number> {
  const report = await reportOn(file, budget);
  if (json) printJson(report);
  else print(format(report));
  return report.errors.length > 0 || (strict && report.warnings.length > 0) ? Exit.failed : Exit.ok;
}
