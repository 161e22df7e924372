import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunk, permission, prompt, V1 } from '../../support/acp-messages.js';
import { drive, puppet, type RawEnd } from '../../support/raw-acp.js';
import { runs } from '../../support/runs.js';
import { program } from '../commands.js';

const PROXIES = ['jitter-1', 'jitter-2', 'jitter-3'];
const SESSIONS = 3;

const pause = fc.integer({ min: 0, max: 3 });
const step = fc.record({
  from: fc.constantFrom('editor' as const, 'agent' as const),
  session: fc.nat(SESSIONS - 1),
  act: fc.constantFrom('notify', 'notify', 'request', 'request', 'request', 'cancel', 'cancel turn', 'yield'),
  isKnown: fc.boolean(),
  reply: fc.constantFrom('result', 'error', 'late'),
  extra: fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value))),
  pauses: fc.record(Object.fromEntries(PROXIES.map((name) => [name, fc.tuple(pause, pause)]))),
});

/** A random cancellation reaches its request only by luck of timing, so this one waits until the request is there. */
const CANCELLED_ON_ARRIVAL = ['request', 'await arrival', 'cancel', 'await replies'].map((act): any => ({
  from: 'editor',
  session: 1,
  act,
  isKnown: false,
  reply: 'late',
  extra: null,
  pauses: Object.fromEntries(PROXIES.map((name) => [name, [0, 0]])),
}));

/** What one end has sent and received, replies included. */
class Side {
  sent: any[] = [];
  received: any[] = [];
  /** Its own requests, by id. */
  asked = new Map<number, any>();
  /** The requests that it has yet to answer, by id. */
  readonly held = new Map<number, any>();
  readonly strays: unknown[] = [];
  cancellations = 0;

  constructor(readonly end: RawEnd) {
    end.on('message', ({ id, method, params, result, error }) => {
      if (method === '$/cancel_request') return this.#cancelled(params.requestId);
      const request = method ? undefined : this.asked.get(id);
      if (request) {
        if (request.outcome) this.strays.push({ second: id });
        request.outcome = { result, error };
        this.received.push({ sessionId: request.params.sessionId, answers: request.params.tag, result, error });
      }
      if (params?.tag === undefined) return;
      this.received.push({ sessionId: params.sessionId, method, params });
      if (id === undefined) return;
      this.held.set(id, params);
      if (params.reply !== 'late') this.answer(id);
    });
  }

  answer(id: number, code = -1) {
    const { sessionId, tag, reply, extra } = this.held.get(id);
    this.held.delete(id);
    const outcome =
      reply === 'error' || code !== -1
        ? { error: { code, message: 'no', data: { extra }, extra } }
        : { result: { extra } };
    this.sent.push({ sessionId, answers: tag, ...outcome });
    this.end.send({ id, ...outcome });
  }

  #cancelled(id: number) {
    if (!this.held.has(id)) return;
    this.cancellations++;
    if (!this.held.get(id).mayBeCancelled) this.strays.push({ cancelled: id });
    this.answer(id, -32800);
  }
}

test('random interleavings pass through three proxies whole, once and in order', async () => {
  const { command, end } = await puppet();
  const proxies = [PROXIES[0], program({ proxy: PROXIES[1] }), PROXIES[2]];
  const editor = new Side(drive(program({ proxies, agent: command })));
  const initialized = editor.end.request('initialize', { protocolVersion: 1 });
  const agent = new Side(await end());
  await Promise.all([agent.end.answer('initialize', V1), initialized]);
  const sides = { editor, agent };
  const directions = [
    [editor, agent],
    [agent, editor],
  ];
  let [tags, endedEarly] = [0, 0];

  const property = fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 60 }), async (steps) => {
    const ids = Array.from({ length: SESSIONS }, () => `s${++tags}`);
    for (const sessionId of ids) {
      const opened = editor.end.request('session/new', { cwd: '/work', mcpServers: [] });
      await Promise.all([agent.end.answer('session/new', { sessionId }), opened]);
    }
    for (const [side] of directions)
      [side.sent, side.received, side.asked, side.end.seen.length] = [[], [], new Map(), 0];
    const cancelledTurns = new Set<string>();
    const replies: Promise<unknown>[] = [];
    const flush = () =>
      Promise.all(
        directions.flatMap(([sender, receiver]) =>
          ids.map((sessionId) => {
            sender.end.notify('_flush', { sessionId });
            return receiver.end.next('_flush');
          }),
        ),
      );

    for (const { from, session, act, isKnown, reply, extra, pauses } of steps) {
      const [side, sessionId] = [sides[from], ids[session]];
      const common = { sessionId, tag: ++tags, reply, extra, mayBeCancelled: session > 0, _meta: { pauses } };
      const notify = (method: string, params: object) => {
        side.sent.push({ sessionId, method, params });
        side.end.notify(method, params);
      };
      if (act === 'yield') await setImmediate();
      else if (act === 'await arrival') await flush();
      else if (act === 'await replies') await Promise.all(replies);
      else if (act === 'cancel') {
        const last = [...side.asked].findLast(([, { params }]) => params.mayBeCancelled);
        if (last) side.end.notify('$/cancel_request', { requestId: last[0] });
        if (last) last[1].isCancelled = true;
      } else if (act === 'cancel turn' && from === 'editor') {
        cancelledTurns.add(sessionId);
        notify('session/cancel', common);
      } else if (act === 'request') {
        const [known, fields] =
          from === 'editor'
            ? ['session/prompt', prompt(sessionId, 'go')]
            : ['session/request_permission', permission(sessionId)];
        const [method, params] = isKnown ? [known, { ...fields, ...common }] : ['_new/request', common];
        side.sent.push({ sessionId, method, params });
        const sent = side.end.request(method, params);
        side.asked.set(sent.id, { method, params });
        replies.push(sent);
      } else if (from === 'editor') notify('_new/event', common);
      else notify('session/update', { ...common, update: isKnown ? chunk('x') : { sessionUpdate: '_new', extra } });
    }

    await flush();
    for (const [side] of directions) for (const id of [...side.held.keys()]) side.answer(id);
    await Promise.all(replies);
    await flush();

    // A request may end before it arrives only if it was cancelled, and must then say so.
    const early = new Set<number>();
    for (const [sender, receiver] of directions) {
      for (const { method, params, outcome, isCancelled } of sender.asked.values()) {
        if (receiver.received.some((message) => message.params?.tag === params.tag)) continue;
        early.add(params.tag);
        if (outcome.error) expect([isCancelled, outcome.error.code]).toEqual([true, -32800]);
        else {
          expect(cancelledTurns).toContain(params.sessionId);
          const isPrompt = method === 'session/prompt';
          expect(outcome.result).toEqual(
            isPrompt ? { stopReason: 'cancelled' } : { outcome: { outcome: 'cancelled' } },
          );
        }
      }
    }
    endedEarly += early.size;
    for (const [sender, receiver] of directions) {
      expect(receiver.strays).toEqual([]);
      for (const id of ids) {
        const counts = ({ sessionId, params, answers }: any) => sessionId === id && !early.has(params?.tag ?? answers);
        expect(receiver.received.filter(counts)).toEqual(sender.sent.filter(counts));
      }
    }
  });

  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 20_260_728),
    numRuns: Number(process.env.RUNS ?? runs(40)) + 1,
    examples: [[CANCELLED_ON_ARRIVAL]],
    endOnFailure: true,
  });
  expect(endedEarly).toBeGreaterThan(0);
  expect(editor.cancellations + agent.cancellations).toBeGreaterThan(0);
});
