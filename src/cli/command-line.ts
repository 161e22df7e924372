// What the `ferrule` command shares with the programs that it builds.
import { Command, InvalidArgumentError, Option } from 'commander';
import { outliveStderr } from '../common/log.js';
import { Exit, fail, UsageError } from './failure.js';
import { exitCodeFor, output } from './terminal.js';

/** The argument that names an agent to wrap. */
export const AGENT = ['[agent...]', 'the command or URL of an ACP agent to sit in front of, after --'] as const;

/** The option that records a trace. */
export const TRACE = ['--trace <file>', 'append every message to a JSON Lines file'] as const;

/** A parser for a whole number in a range. */
export const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least}${most < Infinity ? ` to ${most}` : ' up'}.`);
};

/** The option that names a port. */
export const port = (meaning: string) => new Option('-p, --port <number>', meaning).argParser(wholeNumber(0, 65_535));

/** Adds the options that serve a port instead of stdio. */
export function withPort(command: Command): Command {
  return command
    .addOption(port('serve HTTP and WebSocket; 0 takes any free port'))
    .option('--host <address>', 'the address to serve HTTP on (default: 127.0.0.1)');
}

/** Adds the arguments that say how a module is served. */
export function withRunArguments(command: Command): Command {
  return withPort(command.argument(...AGENT))
    .addOption(new Option('--as <role>', 'what the module is, if not what it seems').choices(['server', 'agent']))
    .option(...TRACE);
}

/** A command that reports a wrong argument in one line. */
export function rootCommand(name?: string): Command {
  return new Command(name)
    .configureOutput({
      writeOut: output,
      outputError: (text, write) =>
        write(`${text.trim().replace('error', 'ferrule').replace('\n', ' ')} (see --help)\n`),
    })
    .exitOverride(({ exitCode }) => process.exit(exitCodeFor(exitCode === 0 ? Exit.ok : Exit.unusable)));
}

/** Runs a command on this process's arguments. A failure is reported, and ends the process. */
export async function main(command: Command): Promise<void> {
  // Node exits without a message when an awaited promise can never settle, so this reports it.
  const stuck = () => void fail(new UsageError('The module awaits a promise that nothing is left to settle.'));
  outliveStderr();
  process.once('beforeExit', stuck);
  await command.parseAsync().catch(fail);
  process.off('beforeExit', stuck);
}
