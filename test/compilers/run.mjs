// Builds one app with each compiler, and checks that all list the same schemas. Run `npm run build` first.
import { transformFileSync } from '@swc/core';
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));
const installed = (path) => join(root, 'node_modules', path);
const folder = fs.mkdtempSync(join(tmpdir(), 'ferrule-compilers-'));
const project = join(folder, 'project');
const tools = join(folder, 'tools');

const node = (...args) => execFileSync(process.execPath, args, { cwd: project, encoding: 'utf8' });
const write = (path, text) => fs.writeFileSync(join(project, path), text);

function setUp() {
  fs.cpSync(fileURLToPath(new URL('app', import.meta.url)), join(project, 'src'), { recursive: true });
  fs.mkdirSync(join(project, 'node_modules'));
  fs.symlinkSync(root, join(project, 'node_modules/ferrule'), 'junction');
  for (const name of ['class-validator', 'class-transformer', '@types']) {
    fs.symlinkSync(installed(name), join(project, 'node_modules', name), 'junction');
  }
  const compilerOptions = {
    ...{ target: 'ES2022', module: 'NodeNext', strict: true, skipLibCheck: true, types: ['node'], rootDir: 'src' },
    ...{ experimentalDecorators: true, emitDecoratorMetadata: true },
  };
  write('package.json', JSON.stringify({ type: 'module' }));
  write('tsconfig.json', JSON.stringify({ compilerOptions, include: ['src'] }));
}

function installTypeScript(version) {
  const prefix = join(tools, version);
  const args = ['install', '--prefix', prefix, '--no-audit', '--no-fund', `typescript@${version}`];
  execFileSync('npm', args, { stdio: ['ignore', 'ignore', 'inherit'] });
  return join(prefix, 'node_modules/typescript');
}

function withTsc(typescript) {
  const { version, bin } = JSON.parse(fs.readFileSync(join(typescript, 'package.json'), 'utf8'));
  node(join(typescript, bin.tsc), '--outDir', version);
  return [`tsc ${version}`, node(`${version}/main.js`)];
}

function withSwc() {
  const transform = { legacyDecorator: true, decoratorMetadata: true };
  const jsc = { parser: { syntax: 'typescript', decorators: true }, target: 'es2022', transform };
  fs.mkdirSync(join(project, 'swc'));
  for (const file of fs.readdirSync(join(project, 'src'))) {
    write(`swc/${file.replace(/ts$/, 'js')}`, transformFileSync(join(project, 'src', file), { jsc }).code);
  }
  return ['swc', node('swc/main.js')];
}

function withVitest() {
  write(
    'survey.test.js',
    `import { writeFileSync } from 'node:fs';
     import { survey } from './src/app.ts';
     test('survey', async () => writeFileSync('survey.json', await survey()));`,
  );
  node(installed('vitest/vitest.mjs'), 'run', '--globals');
  return ['vitest', fs.readFileSync(join(project, 'survey.json'), 'utf8')];
}

function checkTsx() {
  const args = [installed('tsx/dist/cli.mjs'), 'src/main.ts'];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: project, encoding: 'utf8' });
  assert.notEqual(status, 0);
  assert.match(stderr, /Shop: .*emitDecoratorMetadata.*tsc or swc.*\[NO_METADATA\]/);
  console.log('tsx: fails at boot, with the fix');
}

try {
  setUp();
  const [reference, text] = withTsc(installed('typescript'));
  const expected = JSON.parse(text);
  assert.deepEqual(expected.tools[0].inputSchema.properties.level, {
    type: 'integer',
    enum: [0, 1],
    description: '0 is low, 1 is high.',
    default: 0,
  });
  assert.deepEqual(expected.call.structuredContent, { sku: 'a', quantity: 2 });

  const builds = [() => withTsc(installTypeScript('5.9')), () => withTsc(installTypeScript('7')), withSwc, withVitest];
  for (const build of builds) {
    const [name, seen] = build();
    assert.deepEqual(JSON.parse(seen), expected, `${name} differs from ${reference}:\n${seen}\n${text}`);
    console.log(`${name}: lists the same as ${reference}`);
  }
  checkTsx();
} finally {
  fs.rmSync(folder, { recursive: true, force: true });
}
