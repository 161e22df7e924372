import { type Deferred, deferred, unlessAborted } from '../../util/awaitable.js';
import type { JsonObject } from '../../util/json.js';
import { isBusyState, RUNNING } from '../messages.js';
import type { WrappedTurn } from './wrapped-turn.js';

/** Whether an update repeats what the agent was prompted with. */
export const isEcho = ({ sessionUpdate }: JsonObject): boolean =>
  sessionUpdate === 'user_message' || sessionUpdate === 'user_message_chunk';

/** What the wrapped turns of one session id have in common. It sees the agent's updates as they leave the module. */
export class Conversation {
  /** The innermost turn that is under way. */
  turn: WrappedTurn | undefined;
  /** The ids of the prompts that were accepted, by idempotency key. */
  readonly accepted = new Map<string, string>();
  /** The ids of the user messages that the agent has told of. */
  readonly echoed = new Set<unknown>();
  /** By the id that the agent gave a prompt, the id that the editor knows; `null` if the editor never saw it. */
  readonly aliases = new Map<unknown, string | null>();
  /** Whether the session is being loaded or resumed, which may happen during a turn. */
  isSettingUp = false;
  #isReplaying = false;
  #idle: Deferred<void> | undefined;

  get isAgentBusy(): boolean {
    return this.#idle !== undefined;
  }

  /** A v2 agent may be busy with work of its own, whose end would look like that of a prompt sent meanwhile. */
  async whenAgentIdle(signal: AbortSignal): Promise<void> {
    while (this.#idle) await unlessAborted(this.#idle.promise, signal);
  }

  /** An update of the agent's as the editor should get it, if at all. */
  fromAgent(update: JsonObject): JsonObject | undefined {
    const isState = update.sessionUpdate === 'state_update';
    if (isState) this.#noteState(update.state);
    if (isEcho(update) && update.messageId != null) this.echoed.add(update.messageId);
    // A history begins with what the user said, and is no part of the answer that is under way.
    this.#isReplaying =
      this.isSettingUp && update.sessionUpdate !== 'replay_complete' && (this.#isReplaying || isEcho(update));
    let passed = this.turn && (isState || !this.#isReplaying) ? this.turn.fromWithin(update) : update;
    // An editor that rebuilds its view must be told the state, though it is no news.
    if (isState && this.isSettingUp) passed ??= RUNNING;
    return passed && isEcho(passed) ? this.#underAlias(passed) : passed;
  }

  /** A replay names a prompt by the agent's id. Each turn around it may have given it another. */
  #underAlias(echo: JsonObject): JsonObject | undefined {
    const messageId = this.aliases.get(echo.messageId);
    if (messageId === undefined) return echo;
    return messageId === null ? undefined : this.#underAlias({ ...echo, messageId });
  }

  #noteState(state: unknown): void {
    if (isBusyState(state)) return void (this.#idle ??= deferred());
    this.#idle?.resolve();
    this.#idle = undefined;
  }
}
