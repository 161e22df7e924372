import {
  type AcpContext,
  type Context,
  type Next,
  OnNotification,
  OnRequest,
  type Params,
  Service,
  Session,
} from 'ferrule';
import { Approvals } from './approvals.js';
import { isObject, isText, type Said, type ToolCall, toolCallFrom } from './tool-call.js';
import { Witness } from './witness.js';

/** An update to a tool call, in either version. */
export interface CallUpdate {
  toolCallId: string;
  title?: string | null;
  kind?: string | null;
  status?: string | null;
  locations?: { path: string }[] | null;
  content?: Record<string, unknown>[] | null;
  rawInput?: unknown;
}

/** Names one call among those of a session and its child sessions. */
export const keyOf = (sessionId: string, toolCallId: string) => JSON.stringify([sessionId, toolCallId]);

/** In v1 a null kind changes nothing, but in v2 it resets the kind. */
export const fromV2 = (update: CallUpdate): CallUpdate =>
  update.kind === null ? { ...update, kind: 'other' } : update;

function pathsIn({ locations, content }: CallUpdate): string[] {
  const diffs = (content ?? []).filter(({ type }) => type === 'diff');
  const changes = diffs.flatMap((diff): unknown[] => (Array.isArray(diff.changes) ? diff.changes : [diff]));
  return [...(locations ?? []), ...changes]
    .filter(isObject)
    .flatMap(({ path, oldPath }) => [path, oldPath].filter(isText));
}

function textIn({ content }: CallUpdate): string | undefined {
  return content?.map((part) => isObject(part.content) && part.content.text).find(isText);
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * The tool calls under way. A permission request replaces what was announced of its call, yet the rules need
 * that too: Kimi gives its command only there, and Codex gives it there in its plain form.
 */
@Service({ scope: 'session' })
export class ToolCalls {
  readonly #open = new Map<string, Said>();

  constructor(
    private readonly session: Session,
    private readonly approvals: Approvals,
    private readonly witness: Witness,
  ) {}

  /** `@OnTurn` would hold back a prompt that steers a running turn. */
  @OnRequest('*', { from: 'client' })
  follow(_params: Params<'*'>, { method }: Context | AcpContext, next: Next<'*'>) {
    if (method === 'session/load' || method === 'session/resume') this.witness.startReplay();
    if (method === 'session/prompt') {
      this.approvals.revokeAll();
      this.witness.startTurn();
    }
    return next();
  }

  @OnNotification('session/update')
  note({ sessionId, update }: Params<'session/update'>, ctx: AcpContext) {
    const isOfCall = update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update';
    return isOfCall ? this.#note(sessionId, update, ctx) : undefined;
  }

  @OnNotification('session/update', { protocol: 'acp2' })
  noteV2({ sessionId, update }: Params<'session/update', 'acp2'>, ctx: AcpContext) {
    if (update.sessionUpdate === 'tool_call_update') return this.#note(sessionId, fromV2(update as CallUpdate), ctx);
    if (update.sessionUpdate !== 'tool_call_content_chunk') return undefined;
    const { toolCallId, content } = update as { toolCallId: string; content: Record<string, unknown> };
    return content.type === 'diff' ? this.#note(sessionId, { toolCallId, content: [content] }, ctx) : undefined;
  }

  /** An update, with all that was said of its call before. */
  describe(sessionId: string, update: CallUpdate): ToolCall {
    return toolCallFrom(this.#merged(sessionId, update), this.session.cwd ?? '');
  }

  #note(sessionId: string, update: CallUpdate, ctx: AcpContext): Promise<void> | undefined {
    const key = keyOf(sessionId, update.toolCallId);
    this.witness.sawUpdate(key, update.status);
    if (!['completed', 'failed', 'cancelled'].includes(update.status ?? '')) {
      this.#open.set(key, this.#merged(sessionId, update));
      return undefined;
    }
    // The last update's content is the call's output, which says nothing of what it did.
    const call = this.describe(sessionId, { ...update, content: undefined });
    this.#open.delete(key);
    this.approvals.revoke(key);
    return this.witness.sawEnd(key, call, ctx);
  }

  #merged(sessionId: string, update: CallUpdate): Said {
    const earlier = this.#open.get(keyOf(sessionId, update.toolCallId));
    const title = update.title ?? earlier?.title;
    const text = textIn(update);
    // Until it is allowed to run, Kimi's "Bash" has its input only as JSON in its content.
    const input = update.rawInput ?? (title === 'Bash' && text?.endsWith('}') ? jsonIn(text) : undefined);
    return {
      title,
      kind: update.kind ?? earlier?.kind,
      paths: [...new Set([...(earlier?.paths ?? []), ...pathsIn(update)])],
      input: isObject(input) ? input : earlier?.input,
      earlierInput: earlier?.input,
      text: text ?? earlier?.text,
    };
  }
}
