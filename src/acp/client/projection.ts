import type { ContentBlock } from '@agentclientprotocol/sdk/unstable' with { 'resolution-mode': 'import' };
import type { Message } from '../../api/client-session.js';
import type { SessionUpdate } from '../../api/methods.js';

interface Fields {
  sessionUpdate: string;
  messageId?: string | null;
  toolCallId?: string;
  content?: unknown;
}

const ROLES = new Map<string, Message['role']>([
  ['user_message', 'user'],
  ['agent_message', 'agent'],
  ['agent_thought', 'thought'],
]);

const isPlainText = (block: ContentBlock | undefined): block is ContentBlock & { type: 'text' } =>
  block?.type === 'text' && block.annotations == null && block._meta == null;

/** The messages that a stream of updates adds up to, in order of first appearance. */
export class Projection {
  readonly messages: Message[] = [];
  readonly #byId = new Map<string, Message>();
  readonly #toolCalls = new Set<string | undefined>();
  /** The messages that have had text since the last tool call or prompt. */
  readonly #flowing = new Set<Message>();
  /** By message, the places of the blocks that follow a tool call. */
  readonly #breaks = new Map<Message, Set<number>>();

  apply(update: SessionUpdate): void {
    const { sessionUpdate, messageId, toolCallId, content } = update as Fields;
    // Some agents announce a call only by an update. A later update of it may come in the middle of a word.
    if (sessionUpdate === 'tool_call' || (sessionUpdate === 'tool_call_update' && !this.#toolCalls.has(toolCallId))) {
      this.#toolCalls.add(toolCallId);
      return this.interrupt();
    }
    const isChunk = sessionUpdate.endsWith('_chunk');
    const role = ROLES.get(isChunk ? sessionUpdate.slice(0, -'_chunk'.length) : sessionUpdate);
    if (!role) return;
    const message = this.#message(role, messageId ?? undefined);
    if (isChunk && content) this.#append(message, content as ContentBlock);
    // Without `content` a whole message keeps what it has; null clears it, and a list replaces it.
    else if (!isChunk && content !== undefined) {
      message.content = Array.isArray(content) ? [...(content as ContentBlock[])] : [];
      this.#breaks.delete(message);
    }
    this.#flowing.add(message);
  }

  /** Notes that text from now on does not continue the text so far. */
  interrupt(): void {
    this.#flowing.clear();
  }

  has(role: Message['role'], id: string): boolean {
    return this.#byId.has(`${role} ${id}`);
  }

  /** The text of the agent's messages, with a blank line between one and the next, and where it called a tool. */
  get agentText(): string {
    const passages: string[] = [];
    for (const message of this.messages.filter(({ role }) => role === 'agent'))
      message.content.forEach((block, at) => {
        const earlier = at === 0 || this.#breaks.get(message)?.has(at) ? '' : passages.pop();
        passages.push(`${earlier ?? ''}${block.type === 'text' ? block.text : ''}`);
      });
    return passages.filter((text) => text !== '').join('\n\n');
  }

  #append(message: Message, block: ContentBlock): void {
    const { content } = message;
    const last = content.at(-1);
    if (last && !this.#flowing.has(message))
      this.#breaks.set(message, (this.#breaks.get(message) ?? new Set<number>()).add(content.length));
    else if (isPlainText(last) && isPlainText(block))
      return void (content[content.length - 1] = { type: 'text', text: last.text + block.text });
    content.push(block);
  }

  /** A chunk without an id goes on with the last message, if that has the same role and nothing has come between. */
  #message(role: Message['role'], id: string | undefined): Message {
    const known = id === undefined ? this.messages.at(-1) : this.#byId.get(`${role} ${id}`);
    if (known?.role === role && (id !== undefined || this.#flowing.has(known))) return known;
    const message = { id, role, content: [] };
    this.messages.push(message);
    if (id !== undefined) this.#byId.set(`${role} ${id}`, message);
    return message;
  }
}
