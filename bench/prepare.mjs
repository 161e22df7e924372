// Makes what the jobs run, besides the programs that `npm run bench` has compiled.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Where ferrule's programs are built, inside bench/. */
export const OUR_PROGRAMS = 'ferrule/dist';
/** The programs that are one file each. */
export const BUILT = { ours: `${OUR_PROGRAMS}/built.mjs`, sdk: `${OUR_PROGRAMS}/built-sdk.mjs` };

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Installs the peers, unless they are as new as their lock file. */
export function installPeers() {
  if (changedAt('peers/node_modules/.package-lock.json') < changedAt('peers/package-lock.json'))
    execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: 'peers', stdio: ['ignore', 2, 2] });
}

/** Runs `ferrule build` on our app, in the other checkout's copy too, and the same bundler on the SDK's server. */
export async function buildFiles(copy) {
  const buildWith = (ferrule, cwd) =>
    execFileSync(process.execPath, [`${ferrule}/dist/cli/bin.js`, 'build', 'ferrule/app.ts', '--out', BUILT.ours], {
      cwd,
    });
  buildWith('..', '.');
  if (copy) buildWith('node_modules/ferrule', copy);
  const { build } = await import('rolldown');
  await build({ input: 'peers/sdk2-stdio.mjs', platform: 'node', output: { file: BUILT.sdk, codeSplitting: false } });
}

/** Gives a copy of bench/ whose programs import another checkout's ferrule, with that checkout's libraries. */
export function copyFor(checkout) {
  if (!existsSync(join(checkout, 'dist')))
    throw new Error(`${checkout} is not a built checkout. Run \`npm ci\` there.`);
  const copy = mkdtempSync(join(tmpdir(), 'ferrule-bench-'));
  process.on('exit', () => rmSync(copy, { recursive: true }));
  for (const path of [OUR_PROGRAMS, 'ferrule/app.ts', 'peers/work.mjs'])
    cpSync(path, join(copy, path), { recursive: true });
  writeFileSync(join(copy, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(copy, 'node_modules'));
  symlinkSync(checkout, join(copy, 'node_modules/ferrule'));
  for (const name of ['class-transformer', 'class-validator'])
    symlinkSync(join(checkout, 'node_modules', name), join(copy, 'node_modules', name));
  return copy;
}
