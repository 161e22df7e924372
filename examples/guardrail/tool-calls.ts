import { OnNotification, type Params, Service } from 'ferrule';

type ToolCallUpdate = Params<'session/request_permission'>['toolCall'];

/** As much of a tool call as the rules go by. */
export interface ToolCall {
  title?: string;
  kind?: string;
  paths: string[];
}

const keyOf = (sessionId: string, { toolCallId }: ToolCallUpdate) => JSON.stringify([sessionId, toolCallId]);

/** The tool calls under way. A permission request may give no more than the id of one that was announced before. */
@Service({ scope: 'session' })
export class ToolCalls {
  readonly #open = new Map<string, ToolCall>();

  @OnNotification('session/update')
  note({ sessionId, update }: Params<'session/update'>): void {
    if (update.sessionUpdate !== 'tool_call' && update.sessionUpdate !== 'tool_call_update') return;
    if (update.status === 'completed' || update.status === 'failed') this.#open.delete(keyOf(sessionId, update));
    else this.#open.set(keyOf(sessionId, update), this.describe(sessionId, update));
  }

  /** An update, with all that was said of its call before. Every path that the call has ever named counts. */
  describe(sessionId: string, update: ToolCallUpdate): ToolCall {
    const earlier = this.#open.get(keyOf(sessionId, update));
    const diffs = (update.content ?? []).filter((part) => part.type === 'diff');
    const paths = [...(update.locations ?? []), ...diffs].map(({ path }) => path);
    return {
      title: update.title ?? earlier?.title,
      kind: update.kind ?? earlier?.kind,
      paths: [...new Set([...(earlier?.paths ?? []), ...paths])],
    };
  }
}
