import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { folderWith } from '../../../test/support/folders.js';
import { runs } from '../../../test/support/runs.js';
import { CommandLine } from '../command-line.js';

const PROGRAMS = { yea: 0, nay: 1 };
const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

const name = fc.constantFrom('yea', 'nay', '"yea"', `n'a'y`, '\\yea', 'TERM=dumb nay');
const argument = fc.constantFrom('a', '"b c"', `'$(nay)'`, 'd\\;nay', '"e\\"; nay"', '2>&1', '>/dev/null', `''`, 'f#g');
const simple = fc.oneof(
  fc.tuple(name, fc.array(argument, { maxLength: 2 })).map(([first, rest]) => [first, ...rest].join(' ')),
  fc.constantFrom('cd a', 'cd b', 'cd missing'),
);
const { line } = fc.letrec<{ line: string }>((tie) => ({
  line: fc.oneof(
    { maxDepth: 4, depthSize: 'large' },
    simple,
    {
      weight: 4,
      arbitrary: fc
        .tuple(tie('line'), fc.constantFrom(' && ', ' || ', '; ', ' | ', '\n', ' # nay\n'), tie('line'))
        .map((parts) => parts.join('')),
    },
    tie('line').chain((inner) =>
      fc.constantFrom(
        ...[`( ${inner} )`, `{ ${inner}; }`, `{ ! { ${inner}; }; }`, `{ ${inner}; } >/dev/null`],
        ...[`/bin/sh -c ${quoted(inner)}`, `if ${inner}; then yea; else nay; fi`, `if nay; then ${inner}; fi`],
      ),
    ),
  ),
}));

it('foresees each program that Bash runs, with its arguments and its folder', () => {
  // The only programs on the path write down how they were called.
  const record = `#!/bin/sh\nIFS='|'; echo "$PWD|\${0##*/}\${1+|}$*" >> "$LOG"\nexit`;
  const stubs = Object.entries(PROGRAMS).map(([program, code]) => [`bin/${program}`, `${record} ${code}`]);
  const cwd = folderWith({ ...Object.fromEntries(stubs), 'a/a/file': '', 'a/b/file': '', 'b/file': '' });
  for (const [path] of stubs) chmodSync(join(cwd, path), 0o755);
  const env = { PATH: join(cwd, 'bin'), LOG: join(cwd, 'log') };
  let checked = 0;

  const property = fc.property(line, (text) => {
    const effects = new CommandLine(text, [], cwd).read();
    fc.pre(effects.doubts.length === 0);
    writeFileSync(env.LOG, '');
    spawnSync('/bin/bash', ['--norc', '-c', text], { cwd, env, stdio: 'ignore' });
    for (const entry of readFileSync(env.LOG, 'utf8').match(/.+/g) ?? []) {
      const [folder, ...words] = entry.split('|');
      expect(effects.runs.map((run) => run.words)).toContainEqual(words);
      const there = [...effects.paths.values()].filter(({ from }) => resolve(from.path) === folder);
      expect(there.flatMap(({ names }) => [...names])).toEqual(expect.arrayContaining(words.slice(1)));
      checked++;
    }
  });
  fc.assert(property, { seed: 1, numRuns: runs(500) });
  expect(checked).toBeGreaterThan(runs(500) / 2);
});
