// Finds the streams of text among an agent's updates, and where each of them ends.
import { StringDecoder } from 'node:string_decoder';
import type { TextKind } from '../../api/turns.js';
import { andThen, type Awaitable, inTurn } from '../../util/awaitable.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { AcpCall } from '../module/call.js';
import type { ModuleEndpoint } from '../module/endpoint.js';
import type { AcpSession } from '../module/session.js';
import { isFinished, isToolCall, ToolCalls } from '../tool-calls.js';
import { TextStream } from './text-stream.js';

/** The params of `session/update`. */
export interface Notice extends JsonObject {
  sessionId: string;
  update: JsonObject;
}

interface OpenStream {
  readonly stream: TextStream;
  readonly sessionId: string;
  /** Makes the params that carry a piece of its text, in the likeness of the latest that came. */
  carry: (text: string) => Notice;
  /** The update that began it. */
  readonly first?: JsonObject;
  /** Keeps the bytes of a character that a chunk of terminal output ended in. */
  decoder?: StringDecoder;
}

/** The updates that are messages, with the kind of those whose text can be rewritten. */
const MESSAGES = new Map<unknown, TextKind | undefined>([
  ['agent_message', 'message'],
  ['agent_message_chunk', 'message'],
  ['agent_thought', 'thought'],
  ['agent_thought_chunk', 'thought'],
  ['user_message', undefined],
  ['user_message_chunk', undefined],
  ['session_message', undefined],
  ['session_message_chunk', undefined],
]);

/** Where Codex and Claude put a command's output in v1, which has no update for it. */
const OUTPUT_IN_META = ['terminal_output', 'terminal_output_delta'];

const isText = (block: unknown): block is JsonObject & { text: string } =>
  isObject(block) && block.type === 'text' && typeof block.text === 'string';

const toBase64 = (text: string) => Buffer.from(text).toString('base64');

const changed = (notice: Notice, fields: JsonObject): Notice => ({
  ...notice,
  update: { ...notice.update, ...fields },
});

/** Passes one session's updates through the `@OnText` methods. It does one thing at a time. */
export class TextRewriting {
  /** A session id has one message under way, kept under that id, and any number of terminals. */
  readonly #open = new Map<string, OpenStream>();
  readonly #toolCalls = new ToolCalls();
  #latest = Promise.resolve();

  constructor(
    private readonly endpoint: ModuleEndpoint,
    private readonly session: AcpSession,
  ) {}

  /** Resolves when the update has gone on, or as much of it as the methods let go. */
  take(notice: Notice): Promise<void> {
    return this.#inOrder(() => this.#take(notice));
  }

  hasMessage(sessionId: string): boolean {
    return this.#open.has(sessionId);
  }

  /** Ends the message that is under way. */
  endMessage(sessionId: string): Promise<void> {
    return this.#inOrder(() => this.#end(sessionId));
  }

  /** Ends every stream of a child; or, given the session's own id or none, those of its children too. */
  endAll(sessionId = this.session.id): Promise<void> {
    return this.#inOrder(() => this.#endAll(sessionId));
  }

  /** The queue does not see to this: a handler that asks leaves it, and a session may end at any time. */
  #inOrder(work: () => Awaitable<void>): Promise<void> {
    return (this.#latest = this.#latest.then(work, work));
  }

  #take(notice: Notice): Awaitable<void> {
    const { sessionId, update } = notice;
    const { sessionUpdate } = update;
    if (MESSAGES.has(sessionUpdate)) return this.#takeMessage(notice, MESSAGES.get(sessionUpdate));
    if (isToolCall(update)) return this.#takeToolCall(notice);
    if (this.#rewrites('terminal')) {
      if (sessionUpdate === 'terminal_output_chunk') return this.#takeTerminalChunk(notice);
      if (sessionUpdate === 'terminal_update') return this.#takeTerminal(notice);
      if (sessionUpdate === 'tool_call_content_chunk') return this.#takeToolCall(notice);
    }
    const send = () => this.#send(notice);
    if (sessionUpdate === 'subagent_update' && valueAt(update, 'state', 'state') === 'idle')
      return andThen(this.#endAll(String(update.sessionId)), send);
    const isEnd = sessionUpdate === 'replay_complete' || (sessionUpdate === 'state_update' && update.state === 'idle');
    return isEnd ? andThen(this.#endAll(sessionId), send) : send();
  }

  #endAll(sessionId: string | undefined): Awaitable<void> {
    const ending = [...this.#open].filter(([, open]) => sessionId === this.session.id || open.sessionId === sessionId);
    return inTurn(ending, ([key]) => this.#end(key));
  }

  #takeMessage(notice: Notice, kind: TextKind | undefined): Awaitable<void> {
    const { sessionId, update } = notice;
    const { content, messageId } = update;
    const rewrites = kind !== undefined && this.#rewrites(kind);
    if (!rewrites || !isText(content)) {
      return andThen(this.#end(sessionId), () =>
        rewrites && Array.isArray(content)
          ? this.#rewriteBlocks(notice, kind, content).then((blocks) =>
              this.#send(changed(notice, { content: blocks })),
            )
          : this.#send(notice),
      );
    }
    const first = this.#open.get(sessionId)?.first;
    const goesOn =
      first?.sessionUpdate === update.sessionUpdate && (messageId ?? first?.messageId) === first?.messageId;
    const carry = (text: string) => changed(notice, { content: { ...content, text } });
    return andThen(goesOn ? undefined : this.#end(sessionId), () =>
      this.#stream(sessionId, notice, kind, carry).stream.write(content.text),
    );
  }

  async #takeToolCall(notice: Notice): Promise<void> {
    const { sessionId, update } = notice;
    const isNew = update.sessionUpdate === 'tool_call' || !this.#toolCalls.get(sessionId, update);
    if (isToolCall(update)) this.#toolCalls.note(sessionId, update);
    if (isNew) await this.#end(sessionId);
    if (!this.#rewrites('terminal')) return this.#send(notice);

    const { toolCallId } = update;
    const key = JSON.stringify([sessionId, toolCallId]);
    const meta = isObject(update._meta) ? update._meta : {};
    const fields = OUTPUT_IN_META.filter((field) => typeof valueAt(meta, field, 'data') === 'string');
    const item = update.sessionUpdate === 'tool_call_content_chunk' ? valueAt(update, 'content', 'content') : undefined;
    if (isText(item)) {
      const carry = (text: string) =>
        changed(notice, { content: { ...(update.content as JsonObject), content: { ...item, text } } });
      return this.#stream(key, notice, 'terminal', carry).stream.write(item.text);
    }
    // What is still held would follow the content that replaces it.
    if (
      update.content != null &&
      fields.length === 0 &&
      isText(valueAt(this.#open.get(key)?.first, 'content', 'content'))
    )
      await this.#end(key);
    const rest = { ...update };
    // The call's kind is no guide: Codex files `cat` under `read`, and `grep` under `search`.
    for (const field of ['content', 'rawOutput'])
      if (update[field] != null) rest[field] = await this.#rewriteOutput(notice, update[field], field === 'rawOutput');
    if (fields.length > 0) rest._meta = Object.fromEntries(Object.entries(meta).filter(([at]) => !fields.includes(at)));

    // The editor must know a call before its output, and have that before its end.
    if (isNew) this.#send({ ...notice, update: rest });
    for (const field of fields) {
      const part = meta[field] as JsonObject & { data: string };
      const carry = (data: string) => ({
        sessionId,
        update: { sessionUpdate: 'tool_call_update', toolCallId, _meta: { [field]: { ...part, data } } },
      });
      await this.#stream(key, notice, 'terminal', carry).stream.write(part.data);
    }
    if (isFinished(update) || meta.terminal_exit) await this.#end(key);
    const isSpent = fields.length > 0 && fields.length === Object.keys(meta).length && Object.keys(rest).length === 3;
    if (!isNew && !isSpent) this.#send({ ...notice, update: rest });
  }

  #takeTerminalChunk(notice: Notice): Awaitable<void> {
    const { sessionId, update } = notice;
    const carry = (text: string) => changed(notice, { data: toBase64(text) });
    const open = this.#stream(JSON.stringify([sessionId, update.terminalId, 'terminal']), notice, 'terminal', carry);
    open.decoder ??= new StringDecoder();
    return open.stream.write(open.decoder.write(Buffer.from(String(update.data), 'base64')));
  }

  async #takeTerminal(notice: Notice): Promise<void> {
    const { output, exitStatus, terminalId } = notice.update;
    if (output !== undefined || exitStatus) await this.#end(JSON.stringify([notice.sessionId, terminalId, 'terminal']));
    if (!isObject(output) || typeof output.data !== 'string') return this.#send(notice);
    const text = await this.#rewriteWhole(notice, 'terminal', [Buffer.from(output.data, 'base64').toString()]);
    this.#send(changed(notice, { output: { ...output, data: toBase64(text) } }));
  }

  /** Each run of text blocks is one stream, and becomes one block. */
  async #rewriteBlocks(notice: Notice, kind: TextKind, blocks: unknown[]): Promise<unknown[]> {
    const rewritten = [];
    for (let at = 0; at < blocks.length;) {
      const [first, texts] = [blocks[at], [] as string[]];
      for (let block; isText((block = blocks[at])); at++) texts.push(block.text);
      rewritten.push(isText(first) ? { ...first, text: await this.#rewriteWhole(notice, kind, texts) } : blocks[at++]);
    }
    return rewritten;
  }

  /** Rewrites the text blocks in a tool call's result. `rawOutput` has no set shape, so there it is every string. */
  async #rewriteOutput(notice: Notice, value: unknown, isRaw: boolean): Promise<unknown> {
    if (typeof value === 'string') return isRaw ? this.#rewriteWhole(notice, 'terminal', [value]) : value;
    if (isText(value)) return { ...value, text: await this.#rewriteWhole(notice, 'terminal', [value.text]) };
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value);
    for (const entry of entries) entry[1] = await this.#rewriteOutput(notice, entry[1], isRaw);
    return Array.isArray(value) ? entries.map(([, item]) => item as unknown) : Object.fromEntries(entries);
  }

  async #rewriteWhole(notice: Notice, kind: TextKind, chunks: readonly string[]): Promise<string> {
    let whole = '';
    const stream = new TextStream(this.#callFor(notice), kind, (text) => void (whole += text));
    for (const chunk of chunks) await stream.write(chunk);
    await stream.end();
    return whole;
  }

  #stream(key: string, notice: Notice, kind: TextKind, carry: OpenStream['carry']): OpenStream {
    const emit = (text: string) => {
      this.#send(open.carry(text));
      return this.endpoint.neighbours.client.pressure();
    };
    const open: OpenStream = this.#open.get(key) ?? {
      stream: new TextStream(this.#callFor(notice), kind, emit),
      sessionId: notice.sessionId,
      first: notice.update,
      carry,
    };
    open.carry = carry;
    this.#open.set(key, open);
    return open;
  }

  #end(key: string): Awaitable<void> {
    const open = this.#open.get(key);
    if (!open) return;
    this.#open.delete(key);
    const cutCharacter = open.decoder?.end();
    return andThen(cutCharacter ? open.stream.write(cutCharacter) : undefined, () => open.stream.end());
  }

  /** A stream outlives the message that began it, and keeps its place in the queue even while it asks. */
  #callFor(notice: Notice): AcpCall {
    const call = new AcpCall(this.endpoint, 'agent', 'session/update', notice, this.session);
    call.keepsPlace = true;
    return call;
  }

  #rewrites(kind: TextKind): boolean {
    return this.endpoint.app.router.turns.rewriters.has(kind);
  }

  #send(notice: Notice): void {
    this.endpoint.outlet.fromAgent(this.session, 'session/update', notice);
  }
}
