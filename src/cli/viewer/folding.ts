import { toJson, valueAt } from '../../util/json.js';
import { textAt } from './labels.js';
import type { Message } from './messages.js';

/** The messages of one row: a single one, or streamed chunks. */
export type Fold = [Message, ...Message[]];

/** Whether a message is a piece of streamed text. */
export const isChunk = ({ kind, label }: Message): boolean => kind === 'notification' && label.endsWith('_chunk');

/** Joins streamed chunks, until another message of their session passes between the same two components. */
export function foldsOf(messages: readonly Message[]): Fold[] {
  const folds: Fold[] = [];
  const growing = new Map<string, { fold: Fold; stream: string }>();
  for (const message of messages) {
    const { from, to, session, label } = message;
    const hop = `${Math.min(from, to)} ${Math.max(from, to)} ${session ?? ''}`;
    const update = valueAt(message.payload, 'update');
    const stream =
      isChunk(message) && toJson([from, label, valueAt(update, 'messageId'), valueAt(update, 'toolCallId')]);
    const open = growing.get(hop);
    if (open?.stream === stream) {
      open.fold.push(message);
      continue;
    }
    const fold: Fold = [message];
    folds.push(fold);
    if (stream) growing.set(hop, { fold, stream });
    else growing.delete(hop);
  }
  return folds;
}

const texts = new WeakMap<readonly Message[], string>();

/** The text of chunks, joined. It is kept, since many folds may be looked for in one. */
export function textOf(chunks: readonly Message[]): string {
  const text =
    texts.get(chunks) ?? chunks.map(({ payload }) => textAt(payload, 'update', 'content', 'text') ?? '').join('');
  texts.set(chunks, text);
  return text;
}

const messageIdOf = ({ payload }: Message) => valueAt(payload, 'update', 'messageId');

/** Whether a fold of which no chunk was matched went into `target`, where its neighbour in the stream went. */
function wentInto(fold: Fold, target: Fold | undefined): boolean {
  if (!target || (target.at(-1) as Message).event.line < fold[0].event.line) return false;
  return messageIdOf(fold[0]) != null || textOf(target).includes(textOf(fold));
}

/** The folds of each stream on each hop. Any other message is a stream of its own. */
function streamsOf(folds: readonly Fold[]): Iterable<Fold[]> {
  const streams = new Map<unknown, Fold[]>();
  for (const fold of folds) {
    const [first] = fold;
    const key = isChunk(first) ? toJson([first.from, first.to, first.session, first.label, messageIdOf(first)]) : fold;
    const stream = streams.get(key) ?? [];
    streams.set(key, stream);
    stream.push(fold);
  }
  return streams.values();
}

/**
 * For each message, the fold of the next hop that it went into. A proxy may hold chunks back and join them, so one
 * that was not passed on counts towards the fold that its neighbours went to.
 */
export function targetsOf(folds: readonly Fold[], foldOf: ReadonlyMap<Message, Fold>): Map<Message, Fold> {
  const targets = new Map<Message, Fold>();
  const firstTarget = (fold: Fold) => foldOf.get(fold.find(({ next }) => next)?.next as Message);
  for (const stream of streamsOf(folds)) {
    const later = stream.map(firstTarget);
    for (let at = later.length - 2; at >= 0; at--) later[at] ??= later[at + 1];
    let earlier: Fold | undefined;
    for (const [at, fold] of stream.entries()) {
      let target = firstTarget(fold) ?? [earlier, later[at]].find((each) => wentInto(fold, each));
      if (!target) continue;
      for (const message of fold) targets.set(message, (target = foldOf.get(message.next as Message) ?? target));
      earlier = target;
    }
  }
  return targets;
}

/** For each fold, the messages of the hop before that went into it. */
export function sourcesOf(targets: ReadonlyMap<Message, Fold>): Map<Fold, Message[]> {
  const sources = new Map<Fold, Message[]>();
  for (const [message, target] of targets) {
    const known = sources.get(target);
    if (known) known.push(message);
    else sources.set(target, [message]);
  }
  return sources;
}
