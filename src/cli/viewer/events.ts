import { TRACE_FORMAT } from '../../acp/pipeline/trace.js';
import { isObject } from '../../util/json.js';
import { UsageError } from '../failure.js';

/** One line of a trace. */
export interface TraceEvent {
  type: 'request' | 'notification' | 'response';
  /** In seconds, from any start. */
  ts: number;
  from: string;
  to: string;
  id?: unknown;
  method?: string;
  protocol?: unknown;
  session?: unknown;
  params?: unknown;
  is_error?: unknown;
  payload?: unknown;
}

/** A trace's events, and the numbers of the lines that hold none. */
export interface ReadTrace {
  events: TraceEvent[];
  skipped: number[];
}

function parse(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function isEvent(value: unknown): value is TraceEvent {
  if (!isObject(value)) return false;
  const { type, ts, from, to, method } = value;
  const isCall = (type === 'request' || type === 'notification') && typeof method === 'string';
  return (isCall || type === 'response') && Number.isFinite(ts) && typeof from === 'string' && typeof to === 'string';
}

/** Reads a trace. A broken line is skipped, since a crash leaves one just when the trace is most needed. */
export function readTrace(text: string, name: string): ReadTrace {
  const trace: ReadTrace = { events: [], skipped: [] };
  for (const [at, line] of text.split(/\r\n?|\n/).entries()) {
    if (line.trim() === '') continue;
    const value = parse(line.trim());
    if (isObject(value) && typeof value.v === 'number' && value.v > TRACE_FORMAT)
      throw new UsageError(`${name}:${at + 1} is in trace format ${value.v}, which is newer. Update ferrule.`);
    if (isEvent(value)) trace.events.push(value);
    else trace.skipped.push(at + 1);
  }
  if (trace.events.length > 0) return trace;
  throw new UsageError(
    trace.skipped.length === 0
      ? `${name} is empty. A trace holds ACP messages, so send some through the traced chain.`
      : `${name} holds no trace events. Give a file that --trace wrote: UTF-8, and on each line an object with type, from, to and a numeric ts.`,
  );
}
