import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { beforeAll, describe, expect, test } from 'vitest';
import { officialClient } from '../support/official-client.js';
import { inCheckout } from '../support/paths.js';
import { exec, ferrule, fixture, folder, moduleReturning, project, start, template } from './helpers.js';

const APP = `
import { Exclude, Transform } from 'class-transformer';
import { IsString, MaxLength } from 'class-validator';
import { Module, Service, Tool } from 'ferrule';
import { readFileSync } from 'node:fs';
import { Store as Other, pages } from '@lib/store';

console.log(await Promise.resolve('imported'));

class Input { @Transform(({ value }) => value.trim()) @IsString() @MaxLength(9) name!: string; }
class User { @IsString() name!: string; @Exclude() password = 'secret'; }
@Service() class Store { constructor(readonly other: Other) {} }

@Service() class Tools {
  constructor(private readonly store: Store) {}
  @Tool({ output: User }) user({ name }: Input) { return Object.assign(new User(), { name }); }
  @Tool() names() { return [this.store, this.store.other].map((one) => one.constructor.name).join(); }
  @Tool() files() {
    // new URL('./comment.txt', import.meta.url) names nothing, and é moves no position.
    const urls = [new URL('./a #1.txt'.replace('#', '%23'), new URL('./texts/', import.meta.url)), ...pages];
    return urls.map((url) => readFileSync(url, 'utf8')).join();
  }
}
@Module({ providers: [Tools] }) export default class AppModule {}`;

describe('a built program, alone in a folder', () => {
  const cwd = project({
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
    'app.ts': APP,
    'lib/store.ts': `import { Service } from 'ferrule';
      @Service() export class Store {}
      export const pages = [new URL('./page.txt', import.meta.url), new URL(\`../page.txt\`, import.meta.url)];`,
    'lib/page.txt': 'inner',
    'page.txt': 'outer',
    'texts/a #1.txt': 'text',
  });
  const program = join(folder(), 'out/app.mjs');
  let built: unknown;

  beforeAll(async () => {
    for (const name of ['class-transformer', 'class-validator'])
      symlinkSync(inCheckout('node_modules', name), join(cwd, 'node_modules', name), 'junction');
    built = await ferrule(['build', 'app.ts', '--out', 'out/app.mjs'], { cwd });
    renameSync(join(cwd, 'out'), join(program, '..'));
  }, 60_000);

  test('is listed with the files that it names', () => {
    expect(built).toEqual({ code: 0, stdout: 'out/app.mjs\nout/lib/page.txt\nout/page.txt\nout/texts/\n', stderr: '' });
  });

  test('keeps its types, class names and files, on stdio', async () => {
    const transport = new StdioClientTransport({ command: process.execPath, args: [program], stderr: 'ignore' });
    const client = await officialClient(transport, '2025-11-25');
    const user = await client.callTool({ name: 'user', arguments: { name: ' Ada ' } });
    expect(user.structuredContent).toEqual({ name: 'Ada' });
    expect(await client.callTool({ name: 'names' })).toMatchObject({ content: [{ text: 'Store,Store' }] });
    expect(await client.callTool({ name: 'files' })).toMatchObject({ content: [{ text: 'text,inner,outer' }] });
  });

  test('holds only the validators that it uses', () => {
    const code = readFileSync(program, 'utf8');
    expect(['isString', 'isEmail', 'isPhoneNumber'].filter((name) => code.includes(`function ${name}`))).toEqual([
      'isString',
    ]);
  });

  test('keeps what it logs off stdout', async () => {
    expect(await exec(program, [])).toEqual({ code: 0, stdout: '', stderr: 'imported\n' });
  });

  test('serves HTTP', async () => {
    const { until } = start(process.execPath, [program, '--port', '0']);
    const client = await officialClient((await until(/(http:\S+)\n/))[1]!, '2026-07-28');
    expect(await client.callTool({ name: 'user', arguments: {} })).toMatchObject({ isError: true });
    const refused = await client.callTool({ name: 'user', arguments: { name: 'Ada Augusta King' } });
    expect(refused).toMatchObject({
      content: [{ text: expect.stringContaining('name must be shorter than or equal to 9') }],
    });
  });

  test.each([
    [['--host', 'localhost'], '--host is for HTTP'],
    [['--watch'], "unknown option '--watch'"],
  ])('refuses %j', async (args, message) => {
    expect(await exec(program, args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

test("each of class-validator's tests judges in a built program as it does outside one", async () => {
  const samples = ['ada@example.com', 'https://example.com', '+442079460958', '2026-01-31', 'abc', 'GB', '12', '', 5];
  const verdicts = `Object.keys(library).filter((name) => /^[a-z]/.test(name) && name[0].toUpperCase() + name.slice(1) in library).sort()
    .map((name) => [name, ...${JSON.stringify(samples)}.map((value) => { try { return library[name](value); } catch (error) { return error.name; } })].join())`;
  const cwd = project({
    'app.ts': moduleReturning(
      "'ok'",
      `import * as library from 'class-validator'; console.log(${verdicts}.join('\\n'));`,
    ),
    'plain.cjs': `const library = require('class-validator'); console.log(${verdicts}.join('\\n'));`,
  });
  symlinkSync(inCheckout('node_modules/class-validator'), join(cwd, 'node_modules/class-validator'), 'junction');
  await ferrule(['build', 'app.ts'], { cwd });
  const { stdout: expected } = await exec(process.execPath, ['plain.cjs'], { cwd });
  expect(expected).toContain('isEmail,true,false');
  expect((await exec(process.execPath, ['app.mjs'], { cwd })).stderr).toBe(expected);
});

test('a built proxy wraps a built agent', async () => {
  const cwd = folder();
  await ferrule(['build', template('proxy')], { cwd });
  await ferrule(['build', fixture('coder.ts')], { cwd });
  const answer = await ferrule(['ask', 'node app.mjs --trace t.jsonl -- node coder.mjs', 'Test it', '--yes'], { cwd });
  expect(answer).toMatchObject({ code: 0, stdout: 'The tests pass.\n' });
  expect(readFileSync(join(cwd, 't.jsonl'), 'utf8')).toContain('session/request_permission');
});

test('a build runs none of the code, and warns of files that it cannot copy', async () => {
  const urls = "[new URL('./gone.txt', import.meta.url), new URL(`./${process.pid}`, import.meta.url), here]";
  const cwd = project({
    'app.ts': moduleReturning(urls, "const here = new URL('./here.txt', import.meta.url); throw new Error('Set KEY');"),
    'here.txt': 'kept',
  });
  const { code, stdout, stderr } = await ferrule(['build', 'app.ts'], { cwd });
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'app.mjs\nhere.txt\n' });
  expect(stderr).toMatch(/^warning: app.ts computes a name.*\nwarning: app.ts names .\/gone.txt, which does not.*\n$/);
  expect(await exec(process.execPath, ['app.mjs'], { cwd })).toMatchObject({ code: 2, stderr: 'ferrule: Set KEY\n' });
});

test.each([
  ['__dirname', 'uses __dirname, '],
  ['import.meta.dirname', 'uses import.meta.dirname, '],
  ["import.meta.resolve('./a.txt')", 'uses import.meta.resolve, '],
  ['fileURLToPath(import.meta.url)', 'uses fileURLToPath(import.meta.url), '],
  ["new URL('.', import.meta.url)", 'names ., which holds the code'],
  ["new URL('../', import.meta.url)", 'names ../, which holds the code'],
])('a build warns that %s finds no files in the program', async (place, warning) => {
  const cwd = project({ 'app.ts': moduleReturning(place, "import { fileURLToPath } from 'node:url';") });
  const { code, stderr } = await ferrule(['build', 'app.ts'], { cwd });
  expect([code, ...stderr.split('\n')]).toEqual([0, expect.stringContaining(`warning: app.ts ${warning}`), '']);
});

test('a build names a copied .env, and a file whose source has gone', async () => {
  const cwd = project({
    'app.ts': moduleReturning("new URL('./data/', import.meta.url)"),
    'data/.env': 'KEY=1',
    'data/new.txt': '',
    'dist/data/old.txt': 'kept',
  });
  const { stderr } = await ferrule(['build', 'app.ts', '--out', 'dist/app.mjs'], { cwd });
  expect(stderr).toMatch(/^warning: dist\/data\/.env goes with.*\nwarning: dist\/data\/old.txt has no source.*\n$/);
  expect(readFileSync(join(cwd, 'dist/data/old.txt'), 'utf8')).toBe('kept');
});

describe('one line with the cause and the fix', () => {
  const cwd = project({
    'app.ts': moduleReturning('1'),
    'syntax.ts': '\nconst a = 1;\nconst b = (;\n',
    'import.ts': moduleReturning('gone', "import { gone } from './gone';"),
    'package.ts': moduleReturning('gone', "import { gone } from 'gone';"),
    'type.ts': moduleReturning('1', "import { Context } from 'ferrule';").replace('get()', 'get(_: Context)'),
    'addon.ts': "require('./fast.node');",
    'fast.node': '',
    'plain.mjs': 'export default 1;',
  });

  test.each([
    [['syntax.ts'], 'syntax.ts:3: '],
    [['import.ts'], 'import.ts:1: ./gone was not found'],
    [['package.ts'], 'package.ts:1: gone was not found. Install it'],
    [['type.ts'], 'If it is a type, import it with `type`'],
    [['addon.ts'], 'fast.node is a native addon'],
    [['plain.mjs'], "plain.mjs is one of the module's own files"],
    [['app.ts', '--out', 'dist'], 'Give a name that ends in .mjs'],
    [[template('agent'), '--mcpb'], 'is an ACP agent'],
  ])('for %j', async (args, message) => {
    const { code, stderr } = await ferrule(['build', ...args], { cwd });
    expect(stderr).toMatch(/^ferrule: .*\n$/);
    expect(stderr).toContain(message);
    expect([code, existsSync(join(cwd, 'app.mjs'))]).toEqual([2, false]);
  });

  test('without the bundler', async () => {
    const cwd = folder({ 'app.ts': moduleReturning('1') });
    const copy = join(cwd, 'node_modules/ferrule');
    const { files } = JSON.parse(readFileSync(inCheckout('package.json'), 'utf8'));
    for (const name of [...files, 'package.json']) cpSync(inCheckout(name), join(copy, name), { recursive: true });
    mkdirSync(join(copy, 'node_modules'));
    for (const name of readdirSync(inCheckout('node_modules')).filter((name) => name !== 'rolldown'))
      symlinkSync(inCheckout('node_modules', name), join(copy, 'node_modules', name), 'junction');
    expect(await ferrule(['build', 'app.ts'], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^ferrule: build needs rolldown.* Run `npm install --save-dev "rolldown@.*\n$/),
    });
  });
});
