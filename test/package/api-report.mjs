// Compares docs/api with the built declarations of every entry point, or with --write brings it up to date.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { format } from 'prettier';

const checkout = fileURLToPath(new URL('../..', import.meta.url));
const packageJsonFullPath = join(checkout, 'package.json');
const manifest = JSON.parse(readFileSync(packageJsonFullPath, 'utf8'));
const reportFolder = join(checkout, 'docs/api');

function declarationsOf(typesFile, scratch) {
  const entry = join(checkout, typesFile);
  const { compilerOptions } = JSON.parse(readFileSync(join(checkout, 'tsconfig.json'), 'utf8'));
  const configObject = {
    projectFolder: checkout,
    mainEntryPointFilePath: entry,
    newlineKind: 'lf',
    compiler: { overrideTsconfig: { compilerOptions, files: [entry] } },
    apiReport: {
      enabled: true,
      reportFileName: 'report',
      reportFolder: scratch,
      reportTempFolder: scratch,
      includeForgottenExports: true,
    },
    messages: { compilerMessageReporting: { default: { logLevel: 'error' } } },
  };
  const config = ExtractorConfig.prepare({ configObject, packageJsonFullPath });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => (message.handled = message.logLevel !== 'error'),
  });
  if (!succeeded) throw new Error(`The declarations in ${typesFile} could not be read`);
  const [, code] = /^```ts\n(.*)^```$/ms.exec(readFileSync(join(scratch, 'report.api.md'), 'utf8'));
  return code.replace(/^ *\/\/ .*\n/gm, '').trim() || '// It exports nothing.';
}

async function currentReports() {
  const scratch = mkdtempSync(join(tmpdir(), 'ferrule-api-'));
  const reports = new Map();
  try {
    for (const [entry, { types }] of Object.entries(manifest.exports)) {
      if (!types) continue;
      const specifier = manifest.name + entry.slice(1);
      const page = [
        `# \`${specifier}\``,
        'Written by `npm run api`. A declaration without `export` cannot be imported, but its shape is part of the API.',
        `\`\`\`typescript\n${declarationsOf(types, scratch)}\n\`\`\``,
      ].join('\n\n');
      reports.set(
        `${specifier.replaceAll('/', '-')}.md`,
        await format(page, { ...manifest.prettier, parser: 'markdown' }),
      );
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
  return reports;
}

const reports = await currentReports();
mkdirSync(reportFolder, { recursive: true });
for (const name of new Set([...reports.keys(), ...readdirSync(reportFolder)])) {
  const [file, report] = [join(reportFolder, name), reports.get(name)];
  if (existsSync(file) && readFileSync(file, 'utf8') === report) continue;
  if (!process.argv.includes('--write')) {
    console.error(`docs/api/${name} does not match the code. If the change is meant, run: npm run api`);
    process.exitCode = 1;
  } else if (report === undefined) rmSync(file);
  else writeFileSync(file, report);
}
