import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { context, metrics, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from '@opentelemetry/core';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { type AcpContext, ask, createAgent, createConductor, createServer, Module } from 'ferrule';
import { OnNotification, OnRequest, Resource, Service, Tool, ToolError } from 'ferrule';
import { beforeEach, describe, expect, test } from 'vitest';
import { bearer, modernRequest } from '../support/mcp-messages.js';
import { serve } from '../support/serve.js';
import { openSocket } from '../support/web-socket.js';

const [TRACE_ID, PARENT_ID] = ['0af7651916cd43dd8448eb211c80319c', '00f067aa0ba902b7'];
const _meta = { traceparent: `00-${TRACE_ID}-${PARENT_ID}-01`, baggage: 'tenant=acme' };

class Reader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

function registerSdk() {
  const [exporter, reader] = [new InMemorySpanExporter(), new Reader()];
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  const propagators = [new W3CTraceContextPropagator(), new W3CBaggagePropagator()];
  propagation.setGlobalPropagator(new CompositePropagator({ propagators }));
  const spans = () => exporter.getFinishedSpans();
  return {
    spans,
    span: (name: string, component?: string) =>
      spans().find((span) => span.name === name && span.attributes['acp.component.name'] === component)!,
    metrics: async (): Promise<any[]> =>
      (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics),
  };
}
beforeEach(() => () => [trace, metrics, context, propagation].forEach((api) => api.disable()));

const idOf = (span: any) => span.spanContext().spanId;

@Service()
class Shop {
  @Tool()
  async price() {
    await new Promise(setImmediate);
    trace.getTracer('shop').startSpan('query').end();
    return propagation.getActiveBaggage()?.getEntry('tenant')?.value ?? 'nobody';
  }

  @Tool()
  fail() {
    throw new ToolError('Sold out');
  }

  @Resource('item://{id}')
  item() {
    return 'an item';
  }

  @OnNotification('notifications/initialized')
  ready() {}
}

@Module({ name: 'shop', providers: [Shop] })
class ShopModule {}

describe('MCP', () => {
  test('a call continues the trace in _meta, and is the parent of what the tool does', async () => {
    const sdk = registerSdk();
    const { request } = await serve(ShopModule, { auth: { verify: () => ({ subject: 'alice' }) } });
    const { result } = await request('tools/call', { name: 'price', _meta }, bearer('secret-token'));
    expect(result.content[0].text).toBe('acme');
    const span = sdk.span('tools/call price');
    expect(span).toMatchObject({ kind: SpanKind.SERVER, parentSpanContext: { traceId: TRACE_ID, spanId: PARENT_ID } });
    expect(span.attributes).toEqual({
      'mcp.method.name': 'tools/call',
      'mcp.protocol.version': '2026-07-28',
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'price',
      'jsonrpc.request.id': expect.stringMatching(/^\d+$/),
      'network.transport': 'tcp',
      'network.protocol.name': 'http',
      'client.address': '127.0.0.1',
    });
    expect(sdk.span('query').parentSpanContext!.spanId).toBe(idOf(span));
  });

  test("the HTTP request's span is linked where _meta has a parent, and is the parent otherwise", async () => {
    const sdk = registerSdk();
    const { request } = await serve(ShopModule, {}, 'fetch');
    const http = await trace.getTracer('http').startActiveSpan('POST', async (span) => {
      await request('tools/list', { _meta });
      await request('resources/list', { _meta: { traceparent: { not: 'text' } } });
      return idOf(span);
    });
    expect(sdk.span('tools/list').links).toMatchObject([{ context: { spanId: http } }]);
    expect(sdk.span('resources/list')).toMatchObject({ parentSpanContext: { spanId: http }, links: [] });
  });

  test('failures, sessions, resources, notifications and WebSocket', async () => {
    const sdk = registerSdk();
    const { call, post, openSession, url } = await serve(ShopModule);
    await call('fail');
    expect(sdk.span('tools/call fail')).toMatchObject({
      status: { code: SpanStatusCode.ERROR },
      attributes: { 'error.type': 'tool_error' },
    });
    await (await openSocket(url)).call('missing');
    expect(sdk.span('tools/call')).toMatchObject({
      status: { code: SpanStatusCode.ERROR, message: 'Tool not found: missing' },
      attributes: {
        'error.type': '-32602',
        'rpc.response.status_code': '-32602',
        'network.protocol.name': 'websocket',
      },
    });
    const session = await openSession();
    await post({ jsonrpc: '2.0', method: 'notifications/initialized' }, session);
    await post({ jsonrpc: '2.0', id: 1, method: 'resources/read', params: { uri: 'item://7' } }, session);
    const inSession = { 'mcp.session.id': session['mcp-session-id'], 'mcp.protocol.version': '2025-11-25' };
    expect(sdk.span('notifications/initialized').attributes).toMatchObject(inSession);
    expect(sdk.span('resources/read').attributes).toMatchObject({ ...inSession, 'mcp.resource.uri': 'item://7' });
  });

  test('the duration metric has no series that a caller made up', async () => {
    const sdk = registerSdk();
    const { call, request } = await serve(ShopModule, {}, 'fetch');
    for (const name of ['a', 'b', 'c']) await Promise.all([call('price'), call(name), request(name)]);
    const [metric] = await sdk.metrics();
    expect(metric.descriptor).toMatchObject({ name: 'mcp.server.operation.duration', unit: 's' });
    expect(metric.dataPoints[0].value.buckets.boundaries).toHaveLength(14);
    const series = metric.dataPoints.map(({ attributes, value }: any) =>
      [attributes['mcp.method.name'], attributes['gen_ai.tool.name'], attributes['error.type'], value.count].join(),
    );
    expect(series.sort()).toEqual(['_OTHER,,-32601,3', 'tools/call,,-32602,3', 'tools/call,price,,3']);
  });
});

describe('ACP', () => {
  /** A client, a proxy with tools, and an agent that asks the editor and calls a tool without passing the trace on. */
  async function runChain() {
    const seen: any = {};
    @Service()
    class Worker {
      @OnRequest('session/new')
      setUp(params: any, _ctx: AcpContext, next: any) {
        seen.server = params.mcpServers[0];
        return next();
      }

      @OnRequest('session/prompt')
      async prompt(params: any, ctx: AcpContext) {
        seen.meta = params._meta;
        await ctx.confirm('May I?');
        const { message } = modernRequest('tools/call', { name: 'price' });
        const { command, args, env } = seen.server;
        const relay = spawn(command, args, {
          env: Object.fromEntries(env.map(({ name, value }: any) => [name, value])),
        });
        relay.stdin.write(`${JSON.stringify(message)}\n`);
        await once(relay.stdout, 'data');
        relay.kill();
        return { stopReason: 'end_turn' as const };
      }
    }
    @Module({ name: 'worker', providers: [Worker] })
    class WorkerModule {}

    await ask(createConductor({ proxies: [createServer(ShopModule)], agent: createAgent(WorkerModule) }), 'Go');
    return seen;
  }

  test('one trace runs from the client through each hop, and back', async () => {
    const sdk = registerSdk();
    const [root, seen] = await trace.getTracer('app').startActiveSpan('job', async (span) => [span, await runChain()]);
    const prompts = ['ferrule', 'shop', 'worker'].map((name) => sdk.span('session/prompt', name));
    const asks = ['shop', 'ferrule'].map((name) => sdk.span('session/request_permission', name));
    const path = [root, ...prompts, ...asks];
    expect(path.slice(1).map((span) => span.parentSpanContext.spanId)).toEqual(path.slice(0, -1).map(idOf));
    expect(prompts.map(({ kind }) => kind)).toEqual([SpanKind.CLIENT, SpanKind.SERVER, SpanKind.SERVER]);
    expect(seen.meta).toEqual({ traceparent: `00-${root.spanContext().traceId}-${idOf(prompts[1])}-01` });
    expect(sdk.span('tools/call price').parentSpanContext!.spanId).toBe(idOf(prompts[1]));
    const names = (await sdk.metrics()).map(({ descriptor }) => descriptor.name);
    expect(names).toEqual(expect.arrayContaining(['acp.client.operation.duration', 'acp.server.operation.duration']));
  });

  test('without an SDK, messages are left as they are', async () => {
    expect((await runChain()).meta).toBeUndefined();
  });
});
