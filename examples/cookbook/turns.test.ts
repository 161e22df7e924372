// Each recipe for turns passes the same test in both versions of ACP.
import { readFileSync } from 'node:fs';
import { createAgent, OnRequest, OnTurn, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { start } from '../../test/support/apps.js';
import { folderWith } from '../../test/support/folders.js';
import { textOf } from '../../test/support/mcp-messages.js';
import { moduleOf } from '../../test/support/modules.js';
import { proxied, stopped } from '../../test/support/turns.js';
import DelegationModule, { AGENT } from './agent-as-tool.js';
import ProjectContextModule from './project-context.js';
import RedactionModule from './redaction.js';
import UntilGreenModule, { Tests } from './retry-until-green.js';
import SecondOpinionModule from './second-opinion.js';
import CommandsModule from './slash-command.js';
import TokenBudgetModule from './token-budget.js';

describe.each([1, 2] as const)('in v%i', (protocolVersion) => {
  test('retry-until-green', async () => {
    let failures = 2;
    const providers = [
      { provide: Tests, useValue: { run: async () => (failures-- > 0 ? 'sum() is wrong' : undefined) } },
    ];
    const chain = await proxied(UntilGreenModule, { protocolVersion, providers, agent: ({ say }) => say('Done.') });
    expect(await chain.prompt('Add sum()')).toEqual({ stopReason: 'end_turn', text: 'Done.\n\nDone.\n\nDone.' });
    expect(chain.heard()).toEqual(['Add sum()', ...Array(2).fill('The tests fail:\nsum() is wrong')]);

    failures = 9;
    expect(await chain.setOption('retries', '1')).toEqual({ retries: '1' });
    expect((await chain.prompt('Add max()')).text).toBe('Done.\n\nDone.');
  });

  test('slash-command', async () => {
    const chain = await proxied(CommandsModule, { protocolVersion });
    await chain.newSession({ cwd: '/work' });
    expect((await chain.prompt('/where')).text).toBe('This session works in /work.');
    await chain.prompt('/review races');
    expect(chain.heard()).toEqual(['Review the uncommitted changes. Look for races.']);
  });

  test('token-budget', async () => {
    const chain = await proxied(TokenBudgetModule, {
      protocolVersion,
      agent: async ({ text, say, signal }) => {
        say('word'.repeat(Number(text)));
        if (Number(text) > 20_000) await stopped(signal);
      },
    });
    const endings = [];
    for (const tokens of ['15000', '15000', '20001', '10']) endings.push((await chain.prompt(tokens)).stopReason);
    expect(endings).toEqual(['end_turn', 'end_turn', 'max_tokens', 'end_turn']);
  });

  test('redaction', async () => {
    const agent = ({ say }: any) => ['Use s', 'k-12', '34 or gh', 'p_', 'abc'].forEach((chunk) => say(chunk));
    const chain = await proxied(RedactionModule, { protocolVersion, agent });
    expect((await chain.prompt('Which key?')).text).toBe('Use [redacted] or [redacted]');
  });

  test('project-context', async () => {
    const chain = await proxied(ProjectContextModule, { protocolVersion });
    await chain.newSession({ cwd: folderWith({ 'NOTES.md': 'Use tabs.' }) });
    await chain.prompt('One. ');
    await chain.prompt('Two. ');
    await chain.newSession({ cwd: folderWith({}) });
    await chain.prompt('Three. ');
    expect(chain.heard()).toEqual(["One. The project's notes:\nUse tabs.", 'Two. ', 'Three. ']);
  });

  test('second-opinion', async () => {
    const agent = ({ say, text }: any) => say(text.endsWith('\n5') ? 'It is 4.' : '5');
    const chain = await proxied(SecondOpinionModule, { protocolVersion, agent });
    expect((await chain.prompt('/checked 2 + 2?')).text).toBe('5\n\nSecond opinion: It is 4.');
    expect(JSON.stringify(chain.editorSaw)).not.toContain('session-2');
    expect(chain.agentSaw.at(-1)).toEqual({ method: 'session/close', params: { sessionId: 'session-2' } });
  });

  test.each(['2026-07-28', '2025-11-25'] as const)('agent-as-tool, called in MCP %s', async (era) => {
    const runs: string[] = [];
    @Service()
    class Worker {
      @OnTurn()
      async work(_prompt: any, ctx: any) {
        runs.push(ctx.protocol);
        await ctx.say(`${await ctx.confirm('Edit')} ${await ctx.confirm('Delete')}`);
      }

      // A handler for one version keeps the agent on it.
      @OnRequest('session/close', { protocol: protocolVersion === 1 ? 'acp' : 'acp2' })
      close(_params: any, _ctx: any, next: any) {
        return next();
      }
    }
    const app = await start(DelegationModule, {
      protocolVersion: era,
      providers: [{ provide: AGENT, useValue: createAgent(moduleOf([Worker])) }],
      confirm: (message) => message === 'Allow: Edit?',
    });
    expect(textOf(await app.callTool('delegate', { task: 'Tidy up' }))).toBe('true false');
    expect(runs).toEqual([protocolVersion === 1 ? 'acp' : 'acp2']);
  });
});

test('the tests of retry-until-green are those of the session’s folder', async () => {
  const run = (script: string) => {
    const cwd = folderWith({ 'package.json': JSON.stringify({ scripts: { test: script } }) });
    return new Tests().run({ session: { cwd } } as any);
  };
  expect(await Promise.all([run('echo broken && exit 1'), run('exit 0')])).toEqual([
    expect.stringMatching(/^broken$/m),
    undefined,
  ]);
});

test.each([
  'retry-until-green',
  'slash-command',
  'token-budget',
  'redaction',
  'project-context',
  'second-opinion',
  'agent-as-tool',
])('%s is short, and names no method of the wire', (name) => {
  const source = readFileSync(new URL(`${name}.ts`, import.meta.url), 'utf8');
  const [recipe] = /^class (?!Task)[^]*?^}/m.exec(source)!;
  expect(recipe.split('\n').filter((line) => line.trim() !== '').length).toBeLessThanOrEqual(15);
  expect(source).not.toMatch(/session\/|@OnRequest|@OnNotification|sessionUpdate|acp2/);
});
