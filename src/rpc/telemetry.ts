import type { Attributes, Context } from '@opentelemetry/api';
import type { Exchange } from './port.js';

/** One message that a module handles, in either protocol. */
export interface Operation {
  protocol: 'mcp' | 'acp';
  /** `'client'` for what the user's own code sends. */
  kind: 'server' | 'client';
  name: string;
  /** Attributes with few values, which go on the metric too. */
  labels: Attributes;
  /** Attributes for the span alone. */
  details: Attributes;
  /** The message's params, whose `_meta` may name the parent span. */
  params: unknown;
  /** The parent where `_meta` names none. `'active'` is the span of the code that passed the message in. */
  fallback: Span | 'active' | undefined;
  /** Names the failure that a result stands for, if it does. */
  failureIn?(result: unknown): string | undefined;
}

/** An operation that has begun. */
export interface Span {
  readonly context: Context;
  /** Runs `work` with this as the active span. */
  run(work: () => void): void;
}

/** Spans and duration metrics. */
export interface Telemetry {
  /** Starts a span that ends when `exchange` is settled. */
  begin(operation: Operation, exchange: Exchange): Span;
  /** Outgoing params, with `_meta` naming `span` as their parent, or else the active span. */
  carry(params: unknown, span?: Span): unknown;
}

/** Where every copy of OpenTelemetry's API keeps what an SDK has registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

/** Nothing unless an SDK is registered, so that other programs load no code for it and pay one check a request. */
export async function loadTelemetry(): Promise<Telemetry | undefined> {
  const registered = (globalThis as { [REGISTRY]?: { trace?: unknown; metrics?: unknown } })[REGISTRY];
  if (!registered?.trace && !registered?.metrics) return undefined;
  const { OpenTelemetry } = await import('./open-telemetry.js');
  return new OpenTelemetry();
}
