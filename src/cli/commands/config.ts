import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { App } from '../../server/app.js';
import { type DocumentFlags, documentWords, isDownload, withoutHeaders } from '../document-flags.js';
import { Exit, UsageError } from '../failure.js';
import { manifest, ROOT } from '../installation.js';
import { isAgent } from '../module-exports.js';
import { loadModuleFile } from '../module-file.js';
import { findProgram } from '../programs.js';
import { note, print, printJson } from '../terminal.js';

interface Format {
  /** The file that the settings go in. */
  place: string;
  key: string;
  /** What the client wants beside a command, and beside a URL if it takes one. */
  stdio: object;
  http?: object;
  /** Its name for the URL, if that is not `url`. */
  urlKey?: string;
  isToml?: boolean;
  /** Where an ACP agent goes, and what the client wants beside its command, if it runs one. */
  agent?: { place: string; fields: object };
}

const TYPED = { stdio: { type: 'stdio' }, http: { type: 'http' } };
const PLAIN = { stdio: {}, http: {} };
const ZED = "Zed's settings.json";
const CLIENTS = {
  'claude-desktop': {
    place: 'claude_desktop_config.json (Settings > Developer > Edit Config)',
    key: 'mcpServers',
    stdio: {},
  },
  'claude-code': { place: '.mcp.json in your project', key: 'mcpServers', ...TYPED },
  cursor: { place: '.cursor/mcp.json in your project or your home', key: 'mcpServers', stdio: TYPED.stdio, http: {} },
  vscode: { place: '.vscode/mcp.json in your workspace', key: 'servers', ...TYPED },
  zed: { place: ZED, key: 'context_servers', ...PLAIN, agent: { place: ZED, fields: { type: 'custom' } } },
  codex: { place: '.codex/config.toml in your home or a trusted project', key: 'mcp_servers', ...PLAIN, isToml: true },
  gemini: {
    place: '.gemini/settings.json in your project or your home',
    key: 'mcpServers',
    ...PLAIN,
    urlKey: 'httpUrl',
  },
  windsurf: { place: '~/.codeium/windsurf/mcp_config.json', key: 'mcpServers', ...PLAIN, urlKey: 'serverUrl' },
  jetbrains: {
    place: 'Settings > Tools > AI Assistant > Model Context Protocol (MCP)',
    key: 'mcpServers',
    ...PLAIN,
    agent: { place: '~/.jetbrains/acp.json', fields: {} },
  },
} satisfies Record<string, Format>;

/** The options of `ferrule config`. */
export interface ConfigFlags extends DocumentFlags {
  for: keyof typeof CLIENTS;
  port?: number;
}

/** Clients start a command from a folder and with a PATH of their own, so every path is given in full. */
function agentWords(words: string[]): string[] {
  const found = findProgram(words, 'agent');
  if ('url' in found) return ['--', ...words];
  const { path, args = [], env = {}, cwd } = found;
  const isPath = (word: string) => /[./\\]/.test(word) && existsSync(word);
  if (cwd !== undefined) return ['--', JSON.stringify({ command: resolve(path), args, env, cwd: resolve(cwd) })];
  const settings = Object.entries(env).map(([name, value = '']) => `${name}=${value}`);
  return ['--', ...settings, resolve(path), ...args.map((word) => (isPath(word) ? resolve(word) : word))];
}

/** One table of strings and lists of strings, which TOML writes as JSON does. */
function asToml(key: string, name: string, entry: object): string {
  const lines = Object.entries(entry).map(([field, value]) => `${field} = ${JSON.stringify(value)}`);
  return [`[${key}.${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}]`, ...lines].join('\n');
}

/** `ferrule config`. */
export async function config(file: string, agent: string[], flags: ConfigFlags): Promise<number> {
  const { for: client, port } = flags;
  const { module, options } = await loadModuleFile(file, withoutHeaders(flags));
  const app = new App(module, options);
  const { name } = app.settings.info;
  const format: Format = CLIENTS[client];
  const served = [isDownload(file) ? file : resolve(file), ...documentWords(flags)];
  const args = [join(ROOT, manifest.bin.ferrule), 'run', ...served, ...(agent.length > 0 ? agentWords(agent) : [])];
  const command = { command: process.execPath, args };

  let { place, key } = format;
  let entry: object = { ...format.stdio, ...command };
  const isAcp = agent.length > 0 || isAgent(app);
  if (port !== undefined) {
    if (isAcp)
      throw new UsageError("This is an ACP agent, and an editor's settings hold its command. Leave --port out.");
    if (!format.http) throw new UsageError(`The settings of ${client} hold only commands. Leave --port out.`);
    if (served.length > 1)
      throw new UsageError(`With --port the settings hold only a URL. Give ${served[1] ?? ''} to run.`);
    entry = { ...format.http, [format.urlKey ?? 'url']: `http://127.0.0.1:${port}/mcp` };
  } else if (isAcp) {
    if (!format.agent)
      throw new UsageError(`This is an ACP agent, which ${client} has no settings for. Use --for zed or jetbrains.`);
    place = format.agent.place;
    key = 'agent_servers';
    entry = { ...format.agent.fields, ...command };
  }

  note(`Merge this into ${place}:`);
  if (format.isToml) print(asToml(key, name, entry));
  else printJson({ [key]: { [name]: entry } });
  return Exit.ok;
}
