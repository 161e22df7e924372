import { type EventType, TRACE_FORMAT } from '../../transport/trace/recording.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { UsageError } from '../failure.js';

/** A line of a trace that tells of a message. */
export interface TraceEvent {
  type: EventType;
  /** In seconds, from any start. */
  ts: number;
  from: string;
  to: string;
  /** Its number in the file. */
  line: number;
  v?: unknown;
  run?: unknown;
  id?: unknown;
  method?: string;
  protocol?: unknown;
  session?: unknown;
  params?: unknown;
  is_error?: unknown;
  closing?: unknown;
  hidden?: unknown;
  shortened?: unknown;
  payload?: unknown;
}

/** What a trace holds. */
export interface ReadTrace {
  events: TraceEvent[];
  /** The components of each run that names them. */
  lanes: Map<unknown, string[]>;
  /** The numbers of the lines that are broken, or hold no event. */
  skipped: number[];
}

function parse(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A process that appends to a file may begin right after the line that another left unfinished. */
const afterCut = (line: string) => parse(line.slice(Math.max(0, line.lastIndexOf('{"v":'))));

function isEvent(value: JsonObject): value is JsonObject & TraceEvent {
  const { type, ts, from, to, method } = value;
  const isCall = (type === 'request' || type === 'notification') && typeof method === 'string';
  const isEnd = (type === 'response' || type === 'cancel') && (method === undefined || typeof method === 'string');
  return (isCall || isEnd) && Number.isFinite(ts) && typeof from === 'string' && typeof to === 'string';
}

/** Reads a trace. A broken line is skipped, since a crash leaves one just when the trace is most needed. */
export function readTrace(text: string, name: string): ReadTrace {
  const trace: ReadTrace = { events: [], lanes: new Map(), skipped: [] };
  for (const [at, untrimmed] of text.split(/\r\n?|\n/).entries()) {
    const line = untrimmed.trim();
    if (line === '') continue;
    const whole = parse(line);
    const value = whole ?? afterCut(line) ?? {};
    if (typeof value.v === 'number' && value.v > TRACE_FORMAT)
      throw new UsageError(`${name}:${at + 1} is in trace format ${value.v}, which is newer. Update ferrule.`);
    const lanes: unknown[] | undefined = value.type === 'start' && Array.isArray(value.lanes) ? value.lanes : undefined;
    if (lanes) trace.lanes.set(value.run, lanes.map(String));
    else if (isEvent(value)) trace.events.push(Object.assign(value, { line: at + 1 }));
    if (!whole || !(lanes ?? isEvent(value))) trace.skipped.push(at + 1);
  }
  if (trace.events.some(({ type }) => type !== 'cancel')) return trace;
  throw new UsageError(
    trace.skipped.length === 0
      ? `${name} is empty. A trace holds messages, so send some to what is being traced.`
      : `${name} holds no trace events. Give a file that --trace wrote: UTF-8, and on each line an object with type, from, to and a numeric ts.`,
  );
}
