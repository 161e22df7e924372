import { cpSync, existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, relative, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Plugin } from 'rolldown';
import { type ESTree, Visitor } from 'rolldown/utils';
import { UsageError } from '../failure.js';
import { ROOT } from '../installation.js';
import { note } from '../terminal.js';

/** The files and folders that go beside a program: each one's path from the program's folder, and its source. */
export type Assets = Map<string, string>;

/** Whether a file is a package's, and so is not the user's to mend. A linked ferrule is outside node_modules. */
export const isInstalled = (path: string) =>
  path.split(/[\\/]/).includes('node_modules') || path.startsWith(join(ROOT, 'dist', sep));

const OWN_PLACE = /^(__(dir|file)name|import\.meta\.(dirname|filename|resolve)|fileURLToPath\(import\.meta\.url\))$/;
const NAME_A_FOLDER = "Name a file or folder of data: new URL('./folder/', import.meta.url).";

function warn(module: string, text: string): void {
  if (!isInstalled(module)) note(`warning: ${relative('.', module)} ${text}`);
}

/** The first argument of each `new URL(…, import.meta.url)`, and the other ways in which code asks where it is. */
function placesIn(code: string, program: ESTree.Program) {
  const names: ESTree.Argument[] = [];
  const others = new Set<string>();
  const textOf = (node?: ESTree.Span) => (node ? code.slice(node.start, node.end) : '');
  const look = (node: ESTree.Span) => {
    if (OWN_PLACE.test(textOf(node))) others.add(textOf(node));
  };
  new Visitor({
    NewExpression({ callee, arguments: [name, base] }) {
      if (name && textOf(callee) === 'URL' && textOf(base) === 'import.meta.url') names.push(name);
    },
    Identifier: look,
    MemberExpression: look,
    CallExpression: look,
  }).visit(program);
  return { names, others };
}

function fixedText(node: ESTree.Argument): string | undefined {
  if (node.type === 'Literal' && typeof node.value === 'string') return node.value;
  if (node.type === 'TemplateLiteral' && node.expressions.length === 0)
    return node.quasis[0]?.value.cooked ?? undefined;
  return undefined;
}

/** Files keep their places in the working folder, so that a program built into it overwrites none of them. */
export function placeOf(source: string): string {
  const steps = relative('.', source).split(sep);
  return steps.filter((step) => step !== '..').join('/');
}

/** A place as a URL that starts from the program's own. */
export const urlOfPlace = (place: string) => `./${place.split('/').map(encodeURIComponent).join('/')}`;

/** Adds what a module names to `assets`, and returns the name that the program has for it, if that differs. */
function collect(name: string | undefined, module: string, assets: Assets): string | undefined {
  if (name === undefined) {
    warn(module, `computes a name for new URL, so nothing is copied. ${NAME_A_FOLDER}`);
    return undefined;
  }
  if (URL.canParse(name) || isAbsolute(name)) return undefined;
  const url = new URL(name, pathToFileURL(module));
  const source = join(fileURLToPath(url), '.').replace(/[\\/]$/, '');
  if (`${module}${sep}`.startsWith(`${source}${sep}`)) {
    warn(module, `names ${name}, which holds the code, so it is not copied. ${NAME_A_FOLDER}`);
    return undefined;
  }

  const place = placeOf(source);
  const other = assets.get(place) ?? source;
  if (other !== source) throw new UsageError(`${other} and ${source} would both be copied to ${place}. Rename one.`);
  if (existsSync(source)) assets.set(place, source);
  else warn(module, `names ${name}, which does not exist, so it is not copied.`);
  return `${urlOfPlace(place)}${url.pathname.endsWith('/') ? '/' : ''}${url.search}${url.hash}`;
}

/** Finds what the code names from `import.meta.url`, and points each name at the copy beside the program. */
export function collectAssets(assets: Assets): Plugin {
  return {
    name: 'assets',
    transform: {
      filter: { id: /\.[cm]?[jt]s$/, code: /import\.meta\.|__(dir|file)name/ },
      handler(code, id) {
        const { names, others } = placesIn(code, this.parse(code, { lang: id.endsWith('ts') ? 'ts' : 'js' }));
        if (others.size > 0)
          warn(id, `uses ${[...others].join(' and ')}, which will start from the program's place. ${NAME_A_FOLDER}`);
        // From the end, so that each change leaves the earlier positions right.
        return names.reduceRight((text, node) => {
          const name = collect(fixedText(node), id, assets);
          return name ? text.slice(0, node.start) + JSON.stringify(name) + text.slice(node.end) : text;
        }, code);
      },
    },
  };
}

/** A file that the source lacks is kept, since the program may have written it. */
function review(copy: string, source: string): void {
  const inside = statSync(copy).isDirectory() ? readdirSync(copy, { recursive: true, encoding: 'utf8' }) : [''];
  for (const path of inside.sort()) {
    const file = join(copy, path);
    if (!existsSync(join(source, path)))
      note(`warning: ${file} has no source, and the program still sees it. Delete it if an earlier build left it.`);
    else if (/^\.env(\.|$)/.test(basename(file))) note(`warning: ${file} goes with the program, and may hold secrets.`);
  }
}

/** Copies assets into a program's folder, and returns their paths there. */
export function copyAssets(assets: Assets, folder: string): string[] {
  return [...assets].sort().map(([place, source]) => {
    const copy = join(folder, place);
    const isInPlace = existsSync(copy) && realpathSync(copy) === realpathSync(source);
    if (!isInPlace) cpSync(source, copy, { recursive: true, dereference: true });
    review(copy, source);
    return statSync(source).isDirectory() ? copy + sep : copy;
  });
}
