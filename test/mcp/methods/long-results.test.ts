import { IsDate } from 'class-validator';
import fc from 'fast-check';
import { Content, type Context, type Next, OnRequest, Service, Tool } from 'ferrule';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { start } from '../../support/apps.js';
import { moduleOf } from '../../support/modules.js';
import { serve } from '../../support/serve.js';

const PADDING = 'x'.repeat(3000);
let given: unknown;

class Dates {
  @IsDate({ each: true }) all!: Date[];
}

@Service()
class Tools {
  @Tool()
  give() {
    return given;
  }

  @Tool({ output: Dates })
  dates() {
    return given as Dates;
  }
}

afterEach(() => void vi.restoreAllMocks());

describe.each(['2025', '2026'])('long data in %s', (era) => {
  /** Gives the function that fetches the body of the reply to a call of `give`. */
  async function caller(...providers: unknown[]) {
    const { begin, post, openSession } = await serve(moduleOf([Tools, ...providers]), {}, 'fetch');
    const params = { name: 'give' };
    if (era === '2026') return async () => (await begin('tools/call', params)).text();
    const session = await openSession();
    return async () => (await post({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }, session)).text();
  }

  test('is sent exactly as it is through a handler, which has it serialised whole', async () => {
    @Service()
    class Passing {
      @OnRequest('tools/call')
      pass(_params: unknown, _ctx: Context, next: Next) {
        return next();
      }
    }
    const [direct, handled] = [await caller(), await caller(Passing)];
    const unit = fc.constantFrom('"', '\\', '\n', '\u2028', '\u2029', '\ud83d', '\ude00', 'ud800', 'é', '$&', 'a');
    const values = fc.tuple(fc.jsonValue({ stringUnit: unit }), fc.string({ unit }), fc.boolean(), fc.boolean());
    await fc.assert(
      fc.asyncProperty(values, async ([value, text, isList, isWhole]) => {
        given = isList ? [value, text, PADDING] : { value, [text]: text, PADDING };
        if (isWhole) given = Content.result({ structuredContent: given as never, _meta: { value } });
        const [body, expected] = [await direct(), await handled()];
        expect(JSON.parse(body).result).toEqual(JSON.parse(expected).result);
        expect(body).toContain(PADDING);
        expect(body).not.toMatch(/[\u2028\u2029]/);
      }),
      { seed: 1, numRuns: 100 },
    );
  });

  test('is sent as a handler has left it', async () => {
    @Service()
    class Redacting {
      @OnRequest('tools/call')
      async redact(_params: unknown, _ctx: Context, next: Next) {
        const result: any = await next();
        result.structuredContent.secret = result.content[0].text = 'hidden';
        return result;
      }
    }
    given = { secret: 'swordfish', PADDING };
    const body = await (await caller(Redacting))();
    expect(JSON.parse(body).result.structuredContent).toEqual({ secret: 'hidden', PADDING });
    expect(body).not.toContain('swordfish');
  });
});

describe('a date', () => {
  test('is written as JSON writes it, in any year, with or without an output class', async () => {
    const app = await start([Tools]);
    const [min, max] = [new Date('0000-01-01T00:00:00Z'), new Date('9999-12-31T23:59:59.999Z')];
    const edges = [min, max, new Date(0), new Date(-1), new Date('0999-12-31T23:59:59.999Z')];
    const all = [...edges, ...fc.sample(fc.date({ min, max, noInvalidDate: true }), { seed: 1, numRuns: 2000 })];
    given = { all };
    for (const tool of ['give', 'dates'])
      expect((await app.callTool(tool)).structuredContent).toEqual({ all: all.map((date) => date.toJSON()) });
    given = { all: [new Date(8.64e15), new Date(-8.64e15), new Date(NaN)] };
    expect((await app.callTool('give')).structuredContent).toEqual(JSON.parse(JSON.stringify(given)));
    expect((await app.callTool('dates')).isError).toBe(true);
  });

  test('keeps the JSON that its class or the program gives it', async () => {
    class Day extends Date {
      override toISOString() {
        return super.toISOString().slice(0, 10);
      }
    }
    const app = await start([Tools]);
    given = { all: [new Day(0), Object.assign(new Date(0), { toJSON: () => 'own' })] };
    expect((await app.callTool('give')).structuredContent).toEqual({ all: ['1970-01-01', 'own'] });
    given = { all: [Object.assign(new Date(0), { toISOString: () => 'own' })] };
    expect((await app.callTool('give')).structuredContent).toEqual({ all: ['own'] });
    vi.spyOn(Date.prototype, 'toJSON').mockReturnValue('local');
    given = { all: [new Date(0)] };
    expect((await app.callTool('give')).structuredContent).toEqual({ all: ['local'] });
  });
});
