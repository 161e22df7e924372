import type { ReceivedUpdate } from '../api/methods.js';
import { valueAt } from '../util/json.js';
import { note, oneLine, output, print } from './terminal.js';

/** Prints a turn as it happens: the agent's text on stdout, and the titles of its tool calls on stderr. */
export class AnswerPrinter {
  readonly #toolCalls = new Set<string>();
  #messageId: string | undefined;
  #isInLine = false;

  take(update: ReceivedUpdate): void {
    if (update.sessionUpdate === 'agent_thought_chunk') this.endLine();
    else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      if (update.sessionUpdate === 'tool_call_update' && this.#toolCalls.has(update.toolCallId)) return;
      this.#toolCalls.add(update.toolCallId);
      this.endLine();
      if (typeof update.title === 'string') note(`[${oneLine(update.title)}]`);
    } else if (update.sessionUpdate === 'agent_message_chunk') {
      const text = valueAt(update, 'content', 'text');
      if (typeof text !== 'string' || text === '') return;
      if ((update.messageId ?? this.#messageId) !== this.#messageId) this.endLine();
      this.#messageId = update.messageId ?? this.#messageId;
      output(text);
      this.#isInLine = !text.endsWith('\n');
    }
  }

  endLine(): void {
    if (this.#isInLine) print('');
    this.#isInLine = false;
  }
}
