import { execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';

const NAME = '@modelcontextprotocol/conformance';
/** The `latest` tag is older, and lacks the 2026 revision. */
const VERSION = '0.2.0-alpha.12';

const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'ferrule', `conformance-${VERSION}`);
const root = join(cache, 'node_modules', NAME);

/** One finding of a scenario. */
export interface Check {
  id: string;
  status: 'SUCCESS' | 'FAILURE' | 'WARNING' | 'SKIPPED' | 'INFO';
  errorMessage?: string;
}

/** A Node that can run the suite. The server under test stays on this one. */
export function suiteNode(): string {
  if (parseInt(process.versions.node) >= 22) return process.execPath;
  if (process.env.NODE22) return process.env.NODE22;
  console.error(
    `The suite needs Node 22 or later, and this is ${process.version}. Set NODE22 to such a binary, for example:\n` +
      '  micromamba create -y -p /tmp/node24 -c conda-forge nodejs=24\n' +
      '  NODE22=/tmp/node24/bin/node npm run conformance',
  );
  process.exit(1);
}

/** Installs the suite outside the project, unless it is there. */
export function installSuite(): void {
  // npm writes this file last.
  if (existsSync(join(cache, 'node_modules', '.package-lock.json'))) return;
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, 'package.json'), JSON.stringify({ private: true, dependencies: { [NAME]: VERSION } }));
  execSync('npm install --prefix . --ignore-scripts --no-audit --no-fund --loglevel error', {
    cwd: cache,
    stdio: 'inherit',
  });
}

/** The server scenarios that a revision requires. */
export function requiredScenarios(revision: string): string[] {
  const yaml = readFileSync(join(root, 'requirements', `${revision}.yaml`), 'utf8');
  return /^server:\n((?: {2}- .*\n)+)/m.exec(yaml)?.[1].match(/[\w/][\w/-]*/g) ?? [];
}

/** Runs the scenarios that `flags` select, letting the suite print. Gives its exit code, and the checks by scenario. */
export async function runSuite(node: string, url: string, flags: string[]) {
  const output = mkdtempSync(join(tmpdir(), 'ferrule-conformance-'));
  try {
    const args = ['server', '--url', url, ...flags, '--output-dir', output];
    const [exitCode] = await once(spawn(node, [join(root, 'dist/index.js'), ...args], { stdio: 'inherit' }), 'exit');
    const checks = new Map<string, Check[]>();
    for (const folder of readdirSync(output)) {
      const file = join(output, folder, 'checks.json');
      const scenario = folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, '');
      if (existsSync(file)) checks.set(scenario, JSON.parse(readFileSync(file, 'utf8')));
    }
    return { exitCode, checks };
  } finally {
    rmSync(output, { recursive: true });
  }
}
