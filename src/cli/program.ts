// The command line. Each subcommand's code is imported only when it runs.
import { Argument, type Command, Option } from 'commander';
import { isSigningIn } from '../acp/pipeline/terminal-sign-in.js';
import { AGENT, port, rootCommand, TRACE, wholeNumber, withPort, withRunArguments } from './command-line.js';
import type { AskFlags } from './commands/ask.js';
import type { BuildFlags } from './commands/build.js';
import type { CallFlags } from './commands/call.js';
import type { CheckFlags } from './commands/check.js';
import type { ConductorFlags } from './commands/conductor.js';
import type { ConfigFlags } from './commands/config.js';
import type { NewFlags } from './commands/new.js';
import { HEADER, isDocument, withDocumentOptions } from './document-flags.js';
import { Exit } from './failure.js';
import { manifest, otherCommandFor } from './installation.js';
import type { ClientFlags } from './local-client.js';
import type { RunFlags } from './serve.js';
import { exit } from './terminal.js';

const JSON_FLAG = ['--json', 'print JSON, for scripts'] as const;
const YES = ['-y, --yes', 'answer yes to every confirmation'] as const;

const commaList = (text: string, earlier: string[] = []) => [...earlier, ...text.split(',').map((one) => one.trim())];

function subcommand(parent: Command, name: string, description: string, ...examples: string[]): Command {
  const lines = examples.map((example) => `  ferrule ${name} ${example}`);
  return parent
    .command(name)
    .description(description)
    .addHelpText('after', `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.join('\n')}`);
}

/** A subcommand that imports a user's file, and so hands over to the copy of this package that the file imports. */
function fileCommand(...definition: Parameters<typeof subcommand>): Command {
  return withDocumentOptions(subcommand(...definition))
    .argument('<file>', 'a file that exports a module, as default or as AppModule; or an OpenAPI document')
    .hook('preAction', async ({ args: [file = ''] }) => {
      const other = isDocument(file) ? undefined : otherCommandFor(file);
      if (other === undefined) return;
      // The other copy now runs the command and ends the process, so this one never goes on.
      process.removeAllListeners('beforeExit');
      await import(other);
      await new Promise(() => undefined);
    });
}

function addProjectCommands(root: Command): void {
  subcommand(root, 'new', 'Make a project that runs and has a test', 'notes', 'guard --template proxy')
    .argument('<dir>', 'a new or empty folder')
    .addOption(
      new Option('-t, --template <name>', 'what to make')
        .choices(['server', 'app', 'proxy', 'agent'])
        .default('server'),
    )
    .option('--no-install', 'do not run npm install')
    .action(async (dir: string, flags: NewFlags) => (await import('./commands/new.js')).create(dir, flags));

  const runs = ['app.ts', 'app.ts --port 3000 --watch', 'app.ts -- gemini --acp'];
  withRunArguments(fileCommand(root, 'run', 'Serve a module on stdio, on HTTP, or around an agent', ...runs))
    .option('-w, --watch', 'restart when a file changes')
    .action(async (file: string, agent: string[], flags: RunFlags) =>
      flags.watch && !isSigningIn()
        ? (await import('./watch/supervisor.js')).watch(file, agent, flags)
        : (await import('./commands/run.js')).run(file, agent, flags),
    );

  const builds = ['app.ts --out dist/app.mjs', 'app.ts --mcpb'];
  fileCommand(root, 'build', 'Write one program that needs only Node, and takes the arguments of run', ...builds)
    .option('-o, --out <file>', "the program to write (default: the file's name, in .mjs)")
    .option('--mcpb', 'also pack it as a desktop bundle, beside the program')
    .action(async (file: string, flags: BuildFlags) =>
      exit(await (await import('./commands/build.js')).build(file, flags)),
    );

  fileCommand(root, 'check', 'Find mistakes, and show sizes and handler chains', 'app.ts --budget 2000 --strict')
    .option('--budget <bytes>', "fail if a tool's listing is larger", wholeNumber(1, Infinity))
    .option('--strict', 'fail on warnings too')
    .option('--ignore <codes>', 'leave out the warnings with these codes, separated by commas', commaList)
    .option('--start', 'start the services, to see what they add')
    .option(...JSON_FLAG)
    .action(async (file: string, flags: CheckFlags) =>
      exit(await (await import('./commands/check.js')).check(file, flags)),
    );

  const configs = ['app.ts --for cursor', 'app.ts --for zed -- gemini --acp'];
  fileCommand(root, 'config', "Print the settings to paste into a client's", ...configs)
    .argument(...AGENT)
    .addOption(
      new Option('--for <client>', 'the client')
        .choices([
          'claude-desktop',
          'claude-code',
          'cursor',
          'vscode',
          'zed',
          'codex',
          'gemini',
          'windsurf',
          'jetbrains',
        ])
        .makeOptionMandatory(),
    )
    .addOption(port('connect to `ferrule run --port` instead of starting the module'))
    .action(async (file: string, agent: string[], flags: ConfigFlags) =>
      exit(await (await import('./commands/config.js')).config(file, agent, flags)),
    );
}

function addMcpCommands(root: Command): void {
  fileCommand(root, 'list', "Show a module's tools, resources and prompts", 'app.ts')
    .option(...JSON_FLAG)
    .action(async (file: string, flags: ClientFlags) =>
      exit(await (await import('./commands/list.js')).list(file, flags)),
    );

  const calls = ['app.ts search query=milk limit=5', `app.ts search --input '{"query":"milk"}' --json`];
  fileCommand(root, 'call', 'Call a tool', ...calls)
    .argument('<tool>', "the tool's name")
    .argument('[key=value...]', 'its arguments; repeat a key to make a list')
    .option('--input <json>', 'its arguments as one JSON object, sent as it is')
    .option(...YES)
    .option(...JSON_FLAG)
    .action(async (file: string, tool: string, pairs: string[], flags: CallFlags) =>
      exit(await (await import('./commands/call.js')).call(file, tool, pairs, flags)),
    );

  fileCommand(root, 'read', 'Read a resource', 'app.ts note://1')
    .argument('<uri>', "the resource's URI")
    .option(...YES)
    .option(...JSON_FLAG)
    .action(async (file: string, uri: string, flags: ClientFlags) =>
      exit(await (await import('./commands/read.js')).read(file, uri, flags)),
    );
}

function addAcpCommands(root: Command): void {
  const chain = '--trace trace.jsonl agent "ferrule run guard.ts" "gemini --acp"';
  withPort(subcommand(root, 'conductor', 'Join ACP proxies, and an agent, into one', chain))
    .addArgument(new Argument('<mode>', 'with agent, the last command is the agent').choices(['agent', 'proxy']))
    .argument('<commands...>', "each component's command or URL, in quotes, from the client's side on")
    .option('-n, --name <name>', "the chain's name in errors and traces")
    .option(...TRACE)
    .option('--debug', 'trace to a file named after the time')
    .option('--debug-dir <dir>', 'the folder for that file', '.')
    .option('--log <level>', 'the least that is logged: trace, debug, info, warn, error or off', 'info')
    .addOption(new Option('--serve').hideHelp())
    .action(async (mode: 'agent' | 'proxy', commands: string[], flags: ConductorFlags) =>
      (await import('./commands/conductor.js')).conduct(mode, commands, flags),
    );

  subcommand(
    root,
    'ask',
    'Ask an ACP agent one thing, and stream its answer',
    '"gemini --acp" "What is in this folder?"',
  )
    .argument('<agent>', "the agent's command, in quotes, or its URL")
    .argument('<prompt>', 'the prompt, in quotes')
    .option(...HEADER)
    .option('--cwd <dir>', "the session's folder", '.')
    .option('-y, --yes', 'allow whatever the agent asks permission for')
    .option(...TRACE)
    .option('--json', 'print each update, and then the result, as a line of JSON')
    .action(async (agent: string, prompt: string, flags: AskFlags) =>
      exit(await (await import('./commands/ask.js')).ask(agent, prompt, flags)),
    );

  subcommand(root, 'trace', 'Draw a trace as a sequence diagram, in one HTML page', 'trace.jsonl')
    .argument('<file>', "a trace, ferrule's or the Rust conductor's")
    .option('-o, --output <file>', 'the page to write, or - for stdout (default: the same name, in .html)')
    .action(async (file: string, flags: { output?: string }) => {
      (await import('./commands/trace.js')).trace(file, flags);
      await exit(Exit.ok);
    });
}

/** The `ferrule` command. */
export function program(): Command {
  const root = rootCommand('ferrule')
    .description('Make, run and try MCP servers, ACP proxies and ACP agents.')
    .version(manifest.version)
    .addHelpText('after', '\nExample:\n  ferrule new notes');
  for (const add of [addProjectCommands, addMcpCommands, addAcpCommands]) add(root);
  return root;
}
