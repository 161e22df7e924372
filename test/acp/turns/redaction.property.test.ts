import fc from 'fast-check';
import { OnNotification, OnTurn, Service } from 'ferrule';
import { expect, test } from 'vitest';
import RedactionModule from '../../../examples/cookbook/redaction.js';
import { moduleOf } from '../../support/modules.js';
import { runs } from '../../support/runs.js';
import { askPermission, proxied } from '../../support/turns.js';

const secret = fc.stringMatching(/^(sk-|ghp_)X[XZ]{0,9}$/);
const word = fc.oneof(secret, fc.constantFrom('the', 'key', 'ask-me', 'sk', '日本語', 'gh'));

/** Words that no request or tool call parts, cut at random, with what may come at each cut. */
const passage = fc.record({
  text: fc
    .array(fc.tuple(word, fc.constantFrom(' ', '\n', '="', '。')), { maxLength: 5 })
    .map((pairs) => pairs.flat().join('')),
  cuts: fc.array(
    fc.record({ length: fc.integer({ min: 0, max: 7 }), then: fc.constantFrom('', '', 'usage', 'pause') }),
  ),
  endsIn: fc.constantFrom('request', 'tool call', 'thought'),
});

const scenario = fc.record({
  protocolVersion: fc.constantFrom<1 | 2>(1, 2),
  passages: fc.array(passage, { minLength: 1, maxLength: 4 }),
  isWrapped: fc.boolean(),
  isSlow: fc.boolean(),
  /** The step of the agent's before which the user presses Stop, and how many more it takes. */
  stop: fc.option(fc.record({ at: fc.nat(20), lag: fc.nat(4) })),
});

@Service()
class Wrapper {
  @OnTurn()
  turn(_prompt: any, _ctx: any, next: any) {
    return next();
  }
}

@Service()
class Slow {
  @OnNotification('*')
  async wait() {
    await new Promise(setImmediate);
  }
}

/** The agent's steps: text, or the name of something else. */
const stepsOf = (passages: any[]): { text?: string; other?: string }[] =>
  passages.flatMap(({ text, cuts, endsIn }) => {
    let at = 0;
    const parts = cuts.flatMap(({ length, then }: any) => [{ text: text.slice(at, (at += length)) }, { other: then }]);
    return [...parts, { text: text.slice(at) }, { other: endsIn }].filter(({ text, other }) => text || other);
  });

/** Text as one string, with marks for what ends a stream. */
const MARKS: Record<string, string> = { request: '<R>', 'tool call': '<C>', thought: '<T>' };
const markOf = ({ method, params: { update } }: any) => {
  if (method === 'session/request_permission') return MARKS.request;
  if (update.sessionUpdate === 'agent_message_chunk') return update.content.text;
  if (update.sessionUpdate === 'agent_thought_chunk') return MARKS.thought;
  return update.toolCallId ? MARKS['tool call'] : '';
};

test('no secret reaches the editor, order holds, and every turn ends', async () => {
  const property = fc.asyncProperty(scenario, async ({ protocolVersion, passages, isWrapped, isSlow, stop }) => {
    let [sent, usages, isStopped] = ['', 0, false];
    const agent = async (turn: any) => {
      if (turn.text === 'next') return turn.say('next');
      const asked = [];
      for (const [at, { text, other }] of stepsOf(passages).entries()) {
        if (at === stop?.at) await ((isStopped = true), editorsTurn.cancel());
        if (stop && at >= stop.at + stop.lag) break;
        sent += text ?? MARKS[other!] ?? '';
        if (text) turn.say(text);
        else if (other === 'usage') turn.update({ sessionUpdate: 'usage_update', used: usages++, size: 99 });
        else if (other === 'pause') await new Promise(setImmediate);
        else if (other === 'request') asked.push(askPermission(turn));
        else if (other === 'thought')
          turn.update({
            sessionUpdate: 'agent_thought_chunk',
            messageId: `t${at}`,
            content: { type: 'text', text: 'hm' },
          });
        else
          turn.update({
            sessionUpdate: protocolVersion === 1 ? 'tool_call' : 'tool_call_update',
            toolCallId: `c${at}`,
            title: 'Run',
          });
      }
      await Promise.all(asked);
    };
    const providers = [...(isWrapped ? [Wrapper] : []), ...(isSlow ? [Slow] : [])];
    const chain = await proxied(moduleOf({ imports: [RedactionModule], providers }), {
      protocolVersion,
      agent: (turn) => Promise.resolve().then(() => agent(turn)),
    });
    const editorsTurn = (await chain.newSession()).prompt('go');
    const { stopReason } = await editorsTurn.result;

    // A request that Stop overtakes is answered in the editor's place.
    const ignoringRequests = (text: string) => (isStopped ? text.replaceAll(MARKS.request, '') : text);
    const got = chain.editorSaw.map(markOf).join('');
    expect(got).not.toMatch(/[XZ]/);
    expect(ignoringRequests(got)).toBe(ignoringRequests(sent.replace(/\b(sk-|ghp_)[\w-]*/g, '[redacted]')));
    expect(chain.shown('usage_update').map(({ used }) => used)).toEqual([...Array(usages).keys()]);
    if (!isSlow || isWrapped) expect(stopReason).toBe(isStopped ? 'cancelled' : 'end_turn');
    expect([(await chain.prompt('next')).text, chain.lines]).toEqual(['next', []]);
    await chain.close();
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 20_260_728), numRuns: runs(300) });
});
