// What the command hands to the page's script.

/** How a request ended, if not well. Its reply has the same outcome, and a notification can tell of a failure. */
export type Outcome = 'failed' | 'unanswered' | 'cancelled';

/** What the proxy that sent a message did to it. */
export type Change = 'changed' | 'added';

/** What a proxy did with a message that it did not pass on. */
export type Stop = 'dropped' | 'answered';

/** One arrow. Other rows, runs, lanes and payloads are given by their indexes. */
export interface Row {
  kind: 'request' | 'notification' | 'response' | 'chunks';
  /** Its line in the trace, which names it in the page's URL. */
  line: number;
  run: number;
  /** Since its run began. */
  ms: number;
  from: number;
  to: number;
  label: string;
  /** The method on the wire, where the label says more than that. */
  method?: string;
  /** A few words from the payload. */
  summary?: string;
  session?: string;
  /** How long a request waited for its reply, or chunks kept coming. */
  tookMs?: number;
  /** A request's reply, or a reply's request. */
  partner?: number;
  /** The same message at the hop before, and at the hop after. */
  previous?: number;
  next?: number;
  outcome?: Outcome;
  /** Set where a failure began or a request was left waiting, and not on the rows that only pass that on. */
  isCause?: true;
  change?: Change;
  stop?: Stop;
  /** The message's payload, or one for each chunk where chunks are joined into this row. */
  payloads: number[];
  /** On a changed row, the payloads as its sender got them. */
  before?: number[];
  /** The chunks' text, joined. */
  text?: string;
  isShortened?: true;
}

/** One recording. Its rows lie together. */
export interface Run {
  lanes: string[];
  /** In seconds, as the trace counts them. */
  start: number;
  ms: number;
}

/** A trace, ready to draw. */
export interface Diagram {
  runs: Run[];
  rows: Row[];
  /** Each distinct payload as JSON text, which is searched as it is and parsed only when shown. */
  payloads: string[];
}

/** All that a page holds. */
export interface PageData extends Diagram {
  title: string;
  warning?: string;
}
