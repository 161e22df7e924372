import { propagation, SpanStatusCode, trace } from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { createTestApp } from 'ferrule/testing';
import { expect, it, onTestFinished } from 'vitest';
import { WorkshopModule } from '../../support/fixtures/workshop.js';

it("gives each run of a task a span in its caller's trace", async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  onTestFinished(() => [trace, propagation].forEach((api) => api.disable()));
  const app = await createTestApp(WorkshopModule, { tasks: true, confirm: true });
  onTestFinished(() => app.close());

  const traceId = '4bf92f3577b34da6a3ce929d0e0e4736';
  const _meta = { traceparent: `00-${traceId}-00f067aa0ba902b7-01` };
  await app.request('tools/call', { name: 'paint', _meta });
  await expect(app.request('tools/call', { name: 'fail', arguments: { what: 'protocol' }, _meta })).rejects.toThrow();

  const runs = exporter.getFinishedSpans().filter(({ attributes }) => attributes['ferrule.task']);
  expect(runs.map((span) => [span.name, span.status.code, span.spanContext().traceId])).toEqual([
    ['tools/call paint (task)', SpanStatusCode.UNSET, traceId],
    ['tools/call paint (task)', SpanStatusCode.UNSET, traceId],
    ['tools/call fail (task)', SpanStatusCode.ERROR, traceId],
  ]);
});
