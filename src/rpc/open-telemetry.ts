import {
  type Attributes,
  context,
  type Histogram,
  metrics,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  type TextMapGetter,
  trace,
} from '@opentelemetry/api';
import { isObject, valueAt } from '../util/json.js';
import type { Exchange } from './port.js';
import type { Operation, Span, Telemetry } from './telemetry.js';

/** In seconds, as the MCP conventions advise. */
const BUCKETS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];
/** Text in a span is cut to this length, since the other end chooses much of it and an SDK keeps spans in memory. */
const MAX_TEXT = 1024;

const FROM_META: TextMapGetter = {
  keys: (meta) => (isObject(meta) ? Object.keys(meta) : []),
  get(meta, key) {
    const value = valueAt(meta, key);
    return typeof value === 'string' ? value : undefined;
  },
};

/** A copy, since a slice would keep the whole string alive. */
const clip = (text: string) => (text.length > MAX_TEXT ? structuredClone(text.slice(0, MAX_TEXT)) : text);

/** Leaves out what is unset, which the metrics SDK would keep as a value. */
function tidy(attributes: Attributes): Attributes {
  const set = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return Object.fromEntries(set.map(([key, value]) => [key, typeof value === 'string' ? clip(value) : value]));
}

/** Reports to the registered SDK. */
export class OpenTelemetry implements Telemetry {
  readonly #tracer = trace.getTracer('ferrule');
  readonly #histograms = new Map<string, Histogram>();

  begin(operation: Operation, exchange: Exchange): Span {
    const { name, params, fallback } = operation;
    const started = performance.now();
    const base = fallback === 'active' ? context.active() : (fallback?.context ?? ROOT_CONTEXT);
    const parent = propagation.extract(base, valueAt(params, '_meta'), FROM_META);
    const displaced = trace.getSpanContext(base);
    const isDisplaced = displaced && displaced.spanId !== trace.getSpanContext(parent)?.spanId;
    const span = this.#tracer.startSpan(
      clip(name),
      {
        kind: operation.kind === 'client' ? SpanKind.CLIENT : SpanKind.SERVER,
        attributes: tidy({ ...operation.labels, ...operation.details, 'jsonrpc.request.id': exchange.id?.toString() }),
        links: isDisplaced ? [{ context: displaced }] : [],
      },
      parent,
    );
    const own = trace.setSpan(parent, span);

    exchange.whenSettled((error, result) => {
      const code = error?.code.toString();
      const outcome = tidy({ 'error.type': code ?? operation.failureIn?.(result), 'rpc.response.status_code': code });
      if ('error.type' in outcome)
        span.setStatus({ code: SpanStatusCode.ERROR, message: error && clip(error.message) });
      span.setAttributes(outcome).end();
      const seconds = (performance.now() - started) / 1000;
      this.#histogram(operation).record(seconds, { ...tidy(operation.labels), ...outcome }, own);
    });
    return { context: own, run: (work) => context.with(own, work) };
  }

  carry(params: unknown, span?: Span): unknown {
    const carried = {};
    propagation.inject(span?.context ?? context.active(), carried);
    if (!isObject(params) || Object.keys(carried).length === 0) return params;
    return { ...params, _meta: { ...(isObject(params._meta) && params._meta), ...carried } };
  }

  #histogram({ protocol, kind }: Operation): Histogram {
    const name = `${protocol}.${kind}.operation.duration`;
    const histogram =
      this.#histograms.get(name) ??
      metrics.getMeter('ferrule').createHistogram(name, {
        unit: 's',
        description: 'The time from a request to its reply',
        advice: { explicitBucketBoundaries: BUCKETS },
      });
    this.#histograms.set(name, histogram);
    return histogram;
  }
}
