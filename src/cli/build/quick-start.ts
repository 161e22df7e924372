// What keeps a built program from parsing and running code that it does not use.
import { readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'rolldown';
import { ROOT } from '../installation.js';

const LATE = fileURLToPath(import.meta.resolve('#late'));
const OUR_CODE = join(ROOT, 'dist', sep);
const BUILT_IN = '\0built-in:';

/** class-validator's CommonJS build loads every rule. From its ES modules, the bundler takes only those in use. */
const usedValidators: Plugin = {
  name: 'used-validators',
  resolveId: {
    filter: { id: /^class-validator(\/cjs\/|$)/ },
    handler(name, importer, { kind }) {
      // All that we ask of the whole library is `IsString`.
      const whole = importer === LATE ? 'decorator/typechecker/IsString.js' : 'index.js';
      return this.resolve(`class-validator/esm2015/${name.split('/cjs/')[1] ?? whole}`, importer, { kind });
    },
  },
};

/** Half of a schema is descriptions, which no check reads. */
const withoutProse = (key: string, value: unknown) =>
  key === 'description' && typeof value === 'string' ? undefined : value;

/** As literals, ACP's schemas would be parsed at the start, and as text they are parsed only when needed. */
const jsonAsText: Plugin = {
  name: 'json-as-text',
  load: {
    filter: { id: /schema\.unstable\.json$/ },
    handler(id) {
      const json = JSON.stringify(JSON.parse(readFileSync(id, 'utf8')), withoutProse);
      return { code: `module.exports = JSON.parse(${JSON.stringify(json)});`, moduleType: 'js' };
    },
  },
};

/** An `import` of `node:http` would move to the top of the file, even from a part of ours that is loaded late. */
const lateBuiltIns: Plugin = {
  name: 'late-built-ins',
  resolveId: {
    filter: { id: /^node:/ },
    handler: (name, importer) => (importer?.startsWith(OUR_CODE) ? BUILT_IN + name : null),
  },
  load: {
    filter: { id: /^\0built-in:/ },
    handler: (id) => `module.exports = require(${JSON.stringify(id.slice(BUILT_IN.length))});`,
  },
};

/** The plugins that make a built program start sooner. */
export const quickStart = [usedValidators, jsonAsText, lateBuiltIns];
