import { expect, test } from 'vitest';
import { ferrule, fixture, project } from './helpers.js';

const lineOf = ({ where, code, message }: any) => `${where.replace(/^Catalog.add\((.*)\)$/, '$1')} ${code} ${message}`;

test.concurrent('check names the provider, the place and the fix for each thing that is refused', async () => {
  const { stdout } = await ferrule(['check', fixture('refused.ts'), '--start', '--json']);
  expect(JSON.parse(stdout).warnings.map(lineOf)).toEqual(
    [
      /^refused INSTRUCTIONS_TOO_LONG .* Claude Code .* Shorten/,
      /^numbers ENUM_NOT_STRINGS .* size .* Gemini .* Use strings/,
      /^numbers UNKNOWN_KEYWORD has `exclusiveMinimum` for count, .* Gemini .* @Min/,
      /^mail STRING_FORMAT .* "email" for to, .* Gemini .* format: undefined/,
      /^mail UNION_NOT_ALONE .* for note, .* Vertex AI .* optional/,
      /^2fa NAME_START .* Gemini .* Begin with/,
      /^wordy DESCRIPTION_TOO_LONG .* 1025 .* Azure OpenAI .* Shorten/,
      /^any NO_TYPE .* for f, .* Gemini .* Give it one/,
      /^anyItems NO_TYPE .* for f\[\],/,
      /^literals ENUM_NOT_STRINGS .* for f\[\] /,
      /^literals UNKNOWN_KEYWORD has `const` .* Use an enum/,
      /^record OPEN_OBJECT .* object f, .* Gemini .* Declare/,
      /^record UNKNOWN_KEYWORD has `propertyNames`/,
      /^tuple TUPLE .* for f, .* Gemini .* Use an object/,
      /^tupleOut TUPLE .* for output.pair, .* Cursor/,
      /^nested UNKNOWN_KEYWORD has `multipleOf` for f.rows\[\].step,/,
      /^typeList TYPE_LIST .* for f, .* Gemini .* one type/,
      /^emptyChoice EMPTY_CHOICE .* for f, .* Gemini .* optional/,
      /^lookahead PATTERN_SYNTAX has a lookaround .* of f, .* OpenAI .* Rewrite/,
      /^property PATTERN_SYNTAX has a Unicode property/,
      /^hyphen FIELD_NAME .* "dry-run" in f, which Vertex AI refuses. Use/,
      /^undeclared UNDECLARED_FIELD requires b in f .* Gemini .* Add it/,
      /^stray STRAY_FIELDS .* for f, .* Gemini .* Remove/,
      /^bare NO_PROPERTIES .* OpenAI .* Add them/,
      /^marked DIALECT_MARK .* VS Code .* Remove/,
      /^rootNot ROOT_UNION has not .* Anthropic .* Move it/,
    ].map((line) => expect.stringMatching(line)),
  );
});

test.concurrent("check judges a mount's tools, and tells them apart", async () => {
  const command = JSON.stringify([process.execPath, fixture('foreign-server.mjs')]);
  const app = `import { Module, mount } from 'ferrule';
    @Module({ imports: [mount({ command: ${command} })] }) export class AppModule {}`;
  const { stdout } = await ferrule(['check', 'app.ts', '--start', '--json'], { cwd: project({ 'app.ts': app }) });
  expect(JSON.parse(stdout).warnings.map(lineOf)).toEqual([
    expect.stringMatching(/\(maps\/find\) NAME_CHARACTERS .* OpenAI, .* Use "maps_find"/),
    expect.stringMatching(/\(move\) TUPLE .* for pair, which Anthropic and OpenAI refuse/),
  ]);
});

test.concurrent('--ignore leaves warnings out, so that --strict passes', async () => {
  const check = (...flags: string[]) => ferrule(['check', fixture('risky.ts'), '--strict', '--json', ...flags]);
  const [last, ...others] = new Set<string>(JSON.parse((await check()).stdout).warnings.map(({ code }: any) => code));
  const [some, all] = await Promise.all([
    check('--ignore', others.join()),
    check('--ignore', others.join(), '--ignore', last),
  ]);
  expect([some.code, JSON.parse(some.stdout).warnings]).toMatchObject([1, [{ code: last }]]);
  expect([all.code, JSON.parse(all.stdout).warnings]).toEqual([0, []]);
});

test('many tools are no fault behind a search', async () => {
  const app = `import { Catalog, defineModule } from 'ferrule';
import { toolSearch } from 'ferrule/search';
const useFactory = (catalog: Catalog) => {
  for (let n = 0; n < 150; n++) catalog.add({ kind: 'tool', name: 't' + n, description: 'A tool', handler: () => n });
};
export default defineModule({ imports: [toolSearch()], providers: [{ provide: 't', inject: [Catalog], useFactory }] });`;
  const { stdout } = await ferrule(['check', 'app.ts', '--start', '--json'], { cwd: project({ 'app.ts': app }) });
  const { tools, warnings } = JSON.parse(stdout);
  expect(tools).toHaveLength(152);
  expect(warnings).toEqual([]);
});
