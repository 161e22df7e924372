import { toJson, valueAt } from '../../util/json.js';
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

/**
 * For each fold, the messages of the hop before that went into it. A proxy may hold chunks back and join them, so one
 * that was not passed on counts towards the fold that its neighbours went to.
 */
export function sourcesOf(folds: readonly Fold[], foldOf: ReadonlyMap<Message, Fold>): Map<Fold, Message[]> {
  const sources = new Map<Fold, Message[]>();
  for (const fold of folds) {
    let next = fold.find((message) => message.next)?.next;
    for (const message of fold) {
      next = message.next ?? next;
      const target = next && foldOf.get(next);
      if (!target) break;
      const known = sources.get(target);
      if (known) known.push(message);
      else sources.set(target, [message]);
    }
  }
  return sources;
}
