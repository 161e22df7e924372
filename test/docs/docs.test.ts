import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { checkout, inCheckout, libraries } from '../support/paths.js';
import { typeCheck } from '../support/typescript.js';

const markdownIn = (folder: string) =>
  readdirSync(inCheckout(folder), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.md') && !path.startsWith('api') && !path.includes('node_modules'))
    .map((path) => inCheckout(folder, path));
const pages = [inCheckout('README.md'), ...markdownIn('docs'), ...markdownIn('examples')].map((path) => ({
  path,
  text: readFileSync(path, 'utf8'),
}));

test('every TypeScript snippet compiles', { timeout: 180_000 }, () => {
  // Each snippet is a file beside its page, named by the line that it starts on.
  const snippets = new Map(
    pages.flatMap(({ path, text }) =>
      [...text.matchAll(/^ *```ts\n([^]*?)^ *```/gm)].map(({ 1: code, index }) => [
        `${path}.line-${text.slice(0, index).split('\n').length}.ts`,
        `${code}\nexport {};`,
      ]),
    ),
  );
  expect(snippets.size).toBeGreaterThan(0);

  expect(typeCheck('snippets', snippets)()).toBe('');
});

const anchorsOf = (text: string) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link between pages leads somewhere', () => {
  const broken = pages.flatMap(({ path, text }) =>
    [...text.replace(/```[^]*?```|`[^`\n]*`/g, '').matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)].flatMap(
      ([link, file, anchor]) => {
        const target = file ? join(dirname(path), file) : path;
        const isThere = existsSync(target) && (!anchor || anchorsOf(readFileSync(target, 'utf8')).includes(anchor));
        return isThere ? [] : [`${relative(checkout, path)}: ${link}`];
      },
    ),
  );
  expect(broken).toEqual([]);
});

test('the README leads to every page', () => {
  const unlisted = readdirSync(inCheckout('docs')).filter(
    (name) => name.endsWith('.md') && !pages[0].text.includes(`(docs/${name})`),
  );
  expect(unlisted).toEqual([]);
});

test('the reference names every value that the package exports', async () => {
  const reference = readFileSync(inCheckout('docs/reference.md'), 'utf8');
  const entries = await Promise.all(libraries.map(({ source }) => import(source)));
  expect(entries.flatMap(Object.keys).filter((name) => !new RegExp(`\`@?${name}\\b`).test(reference))).toEqual([]);
});
