import { IsInt, IsOptional, Min } from 'class-validator';
import { Session } from 'ferrule';
import { testAcpContext, testContext } from 'ferrule/testing';
import { describe, expect, it, vi } from 'vitest';

class Order {
  @IsOptional() @IsInt() @Min(1) loaves: number = 1;
}

const never = () => new Promise<never>(() => undefined);

describe('testContext', () => {
  it('records logs, progress and notifications', async () => {
    const ctx = testContext();
    ctx.log.warn('Low', { flour: 1 });
    await ctx.progress(1, 2, 'Half');
    await ctx.notify('oven/hot', { degrees: 230 });
    expect(ctx.logs).toEqual([{ level: 'warning', message: 'Low', data: { flour: 1 } }]);
    expect(ctx.progressReports).toEqual([{ done: 1, total: 2, message: 'Half' }]);
    expect(ctx.sent).toEqual([{ method: 'oven/hot', params: { degrees: 230 } }]);
  });

  it('answers each kind of question from a value or a function, and records it', async () => {
    const roots = [{ uri: 'file:///work' }];
    const ctx = testContext({ confirm: (message) => message === 'Bake?', elicitUrl: 'cancel', sample: 'Rye', roots });
    expect([await ctx.confirm('Bake?'), await ctx.confirm('Burn?')]).toEqual([true, false]);
    expect(await ctx.elicitUrl('https://pay.example', 'Pay')).toEqual({ action: 'cancel' });
    expect(await ctx.sample({ messages: [], maxTokens: 1 })).toMatchObject({ content: { type: 'text', text: 'Rye' } });
    expect(await ctx.roots()).toEqual(roots);
    expect(ctx.questions.map(({ kind }) => kind)).toEqual(['confirm', 'confirm', 'elicitUrl', 'sample', 'roots']);
  });

  it('fails a question that has no answer, and names the option', async () => {
    await expect(testContext().confirm('Bake?')).rejects.toThrow('pass { confirm }');
  });

  it('checks a form as the router does', async () => {
    const fill = (elicit: any) => testContext({ elicit }).elicit(Order, 'How many?');
    expect(await fill({})).toStrictEqual({ action: 'accept', value: new Order() });
    expect(await fill('decline')).toEqual({ action: 'decline' });
    await expect(fill({ loaves: 0 })).rejects.toThrow('loaves');
  });

  it('runs a step once, and keeps its JSON', async () => {
    const [ctx, step] = [testContext(), vi.fn(() => new Date(0))];
    await ctx.once('now', step);
    expect(await ctx.once('now', step)).toBe('1970-01-01T00:00:00.000Z');
    expect(step).toHaveBeenCalledOnce();
  });

  it('is anonymous, unless it is given part of a caller', () => {
    expect(testContext().auth).toBeUndefined();
    expect(testContext({ auth: { subject: 'u1' } }).auth).toEqual({
      subject: 'u1',
      issuer: 'test',
      scopes: [],
      claims: {},
    });
  });
});

describe('testAcpContext', () => {
  const read = { sessionId: 's', path: '/a' };

  it('records what is said, updated and logged', async () => {
    const ctx = testAcpContext();
    await ctx.say('Hello');
    await ctx.update({ sessionUpdate: 'plan', entries: [] });
    ctx.log.info('Planned');
    expect(ctx.said).toEqual(['Hello']);
    expect(ctx.updates.map(({ sessionUpdate }) => sessionUpdate)).toEqual(['agent_message_chunk', 'plan']);
    expect(ctx.logs).toEqual([{ level: 'info', message: 'Planned' }]);
  });

  it('is in the current directory, unless it is given a session', () => {
    expect(testAcpContext().session?.workspace).toEqual([process.cwd()]);
    expect(testAcpContext({ session: new Session({ cwd: '/work' }) }).session?.cwd).toBe('/work');
    expect(testAcpContext({ session: undefined }).session).toBeUndefined();
  });

  it('replies for either side, and records what went to which', async () => {
    const ctx = testAcpContext({ client: { 'fs/read_text_file': ({ path }) => ({ content: path }) } });
    expect(await ctx.client.request('fs/read_text_file', read)).toEqual({ content: '/a' });
    await ctx.agent.notify('session/cancel', { sessionId: 's' });
    expect(ctx.sent).toEqual([
      { to: 'client', method: 'fs/read_text_file', params: read },
      { to: 'agent', method: 'session/cancel', params: { sessionId: 's' } },
    ]);
    await expect(ctx.agent.request('logout', {})).rejects.toThrow("pass { agent: { 'logout': … } }");
  });

  it.each(['its own', "the context's"])('gives up a question and a request when %s signal aborts', async (whose) => {
    const controller = new AbortController();
    const { signal } = controller;
    const [given, options] = whose === 'its own' ? [{}, { signal }] : [{ signal }, undefined];
    const ctx = testAcpContext({ ...given, confirm: never, client: { 'fs/read_text_file': never } });
    const [question, request] = [ctx.confirm('Bake?', options), ctx.client.request('fs/read_text_file', read, options)];
    controller.abort(new Error('Stop'));
    await expect(request).rejects.toThrow('Stop');
    expect(await question).toBe(false);
  });

  it('runs an accepted turn after the reply', async () => {
    const ctx = testAcpContext({ protocol: 'acp2' });
    expect(ctx.accept(() => ctx.say('Later'))).toHaveProperty('messageId');
    expect(ctx.said).toEqual([]);
    await Promise.all(ctx.turns);
    expect(ctx.said).toEqual(['Later']);
  });
});

it('a cancelled ACP context still sends a request that cleans up, and no other', async () => {
  const replies = { 'terminal/release': {}, 'terminal/output': {} };
  const { client } = testAcpContext({ signal: AbortSignal.abort(new Error('cancelled')), client: replies });
  const terminal = { sessionId: 's', terminalId: 't' };
  expect(await client.request('terminal/release', terminal)).toEqual({});
  await expect(client.request('terminal/output', terminal)).rejects.toThrow('cancelled');
});
