// The documents are ReadMe's (@readme/oas-examples, MIT). They and the oracle stay out of our own install.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { inCheckout } from '../../../support/paths.js';

const project = inCheckout('.cache/openapi-examples-8.2.2-3.39.0');
mkdirSync(project, { recursive: true });
const flags = ['--prefix', project, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
if (!existsSync(join(project, 'node_modules/.package-lock.json')))
  execFileSync('npm', ['install', ...flags, '@readme/oas-examples@8.2.2', 'swagger-client@3.39.0']);

export const { buildRequest } = createRequire(join(project, 'package.json'))('swagger-client');

export const inExamples = (path: string) => join(project, 'node_modules/@readme/oas-examples', path);

/** Each as `3.0/json/petstore.json`. */
export const DOCUMENTS = ['2.0', '3.0', '3.1'].flatMap((version) =>
  readdirSync(inExamples(`${version}/json`))
    .filter((name) => name.endsWith('.json'))
    .map((name) => `${version}/json/${name}`),
);
