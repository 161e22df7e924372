import { type JsonObject, valueAt } from '../../util/json.js';

/** v1 marks no end of a message, so an editor would run two answers together. This puts a blank line between them. */
export class MessageBreaks {
  #endsInText = false;
  #isBreakDue = false;

  endMessage(): void {
    this.#isBreakDue ||= this.#endsInText;
  }

  pass(update: JsonObject): JsonObject {
    const { sessionUpdate, messageId, content } = update;
    const text = sessionUpdate === 'agent_message_chunk' ? valueAt(content, 'text') : undefined;
    if (typeof text !== 'string') {
      if (sessionUpdate === 'tool_call' || sessionUpdate === 'agent_thought_chunk')
        this.#endsInText = this.#isBreakDue = false;
      return update;
    }
    if (text === '') return update;
    const needsBreak = this.#isBreakDue && messageId == null;
    [this.#endsInText, this.#isBreakDue] = [true, false];
    return needsBreak ? { ...update, content: { ...(content as JsonObject), text: `\n\n${text}` } } : update;
  }
}
