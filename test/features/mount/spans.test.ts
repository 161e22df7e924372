import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { mount } from 'ferrule';
import { expect, onTestFinished, test } from 'vitest';
import { start } from '../../support/apps.js';
import { ERAS, MODERN } from '../../support/mcp-messages.js';
import { say, scriptedServer } from './scripted-server.js';

const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736';
const _meta = { traceparent: `00-${TRACE_ID}-00f067aa0ba902b7-01` };

async function traced(era: string) {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  onTestFinished(() => [trace, context, propagation].forEach((api) => api.disable()));
  const remote = await scriptedServer(era);
  const app = await start({ imports: [mount({ url: remote.url, prefix: 'p_' })] });
  const spans = (kind: SpanKind) =>
    exporter.getFinishedSpans().filter((span) => span.kind === kind && span.name.startsWith('tools/call'));
  return { remote, app, spans };
}

test.each(ERAS)('a call to a server of %s has a client span, which that server gets as its parent', async (era) => {
  const { remote, app, spans } = await traced(era);
  await app.request('tools/call', { name: 'p_work', _meta });
  await app.callTool('p_work');
  const [servers, clients] = [spans(SpanKind.SERVER), spans(SpanKind.CLIENT)];
  expect(clients.map((span) => span.parentSpanContext?.spanId)).toEqual(
    servers.map((span) => span.spanContext().spanId),
  );
  expect(remote.got('tools/call').map(({ params }) => params._meta.traceparent)).toEqual(
    clients.map((span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`),
  );
  expect([clients[0].name, clients[0].spanContext().traceId]).toEqual(['tools/call work', TRACE_ID]);
  expect(clients[0].attributes).toMatchObject({
    'gen_ai.tool.name': 'work',
    'mcp.protocol.version': era,
    'server.address': '127.0.0.1',
    'server.port': Number(new URL(remote.url).port),
  });
});

test('the client span tells how a call failed', async () => {
  const { remote, app, spans } = await traced(MODERN);
  for (const answer of [
    () => ({ ...say('No.'), isError: true }),
    () => Promise.reject(new Error('Broken')),
    (_: unknown, { response }: any) => void response.destroy(),
  ]) {
    remote.script['tools/call'] = answer;
    await app.callTool('p_work').catch(() => undefined);
  }
  expect(spans(SpanKind.CLIENT).map(({ status, attributes }) => [status.code, attributes['error.type']])).toEqual(
    ['tool_error', '-32603', '-32603'].map((type) => [SpanStatusCode.ERROR, type]),
  );
});

test("without an SDK, the caller's `traceparent` passes as it is", async () => {
  const remote = await scriptedServer(MODERN);
  await (await start({ imports: [mount({ url: remote.url })] })).request('tools/call', { name: 'work', _meta });
  expect(remote.got('tools/call')[0].params._meta).toMatchObject(_meta);
});
