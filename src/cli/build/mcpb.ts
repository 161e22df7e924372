// A desktop bundle is a zip file that holds a server, and a manifest that says how to start it.
import { zipSync } from 'fflate';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { App } from '../../server/app.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { type DocumentFlags, isDownload, withoutHeaders } from '../document-flags.js';
import { UsageError } from '../failure.js';
import { manifest as ours } from '../installation.js';
import { isAgent } from '../module-exports.js';
import { loadModuleFile, locate } from '../module-file.js';
import type { Bundle } from './bundle.js';

const FOLDER = 'server';

/** The package.json nearest to a file. */
function packageOf(path: string): unknown {
  const folder = dirname(path);
  const file = join(folder, 'package.json');
  if (existsSync(file)) return createRequire(path)(file);
  return folder === path ? undefined : packageOf(folder);
}

/** package.json has an author as an object, or as `Name <email> (url)`. */
function nameOf(author: unknown): string | undefined {
  const name = typeof author === 'string' ? author.replace(/\s*[<(].*/, '') : valueAt(author, 'name');
  return typeof name === 'string' && name !== '' ? name : undefined;
}

/** The manifest for a module's file, whose program has the given name. */
export async function manifestFor(file: string, flags: DocumentFlags, program: string): Promise<JsonObject> {
  const { module, options } = await loadModuleFile(file, withoutHeaders(flags));
  const app = new App(module, options);
  if (isAgent(app))
    throw new UsageError(`${file} is an ACP agent, and a bundle holds an MCP server. Leave --mcpb out.`);
  const { name, version } = app.settings.info;
  const project = isDownload(file) ? undefined : packageOf(locate(file));
  const entry = `${FOLDER}/${program}`;
  return {
    manifest_version: '0.3',
    name,
    version,
    description: valueAt(project, 'description') ?? name,
    author: { name: nameOf(valueAt(project, 'author')) ?? name },
    server: { type: 'node', entry_point: entry, mcp_config: { command: 'node', args: [`\${__dirname}/${entry}`] } },
    tools_generated: true,
    prompts_generated: true,
    compatibility: { runtimes: { node: ours.engines.node } },
  };
}

function entriesOf(place: string, source: string): [string, Uint8Array][] {
  if (!statSync(source).isDirectory()) return [[place, readFileSync(source)]];
  return readdirSync(source).flatMap((name) => entriesOf(`${place}/${name}`, join(source, name)));
}

/** The bytes of a desktop bundle. */
export function pack(manifest: JsonObject, program: string, { code, assets }: Bundle): Uint8Array {
  return zipSync({
    'manifest.json': Buffer.from(JSON.stringify(manifest, undefined, 2)),
    [`${FOLDER}/${program}`]: Buffer.from(code),
    ...Object.fromEntries([...assets].flatMap(([place, source]) => entriesOf(`${FOLDER}/${place}`, source))),
  });
}
