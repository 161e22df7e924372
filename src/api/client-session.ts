import type { ContentBlock } from '@agentclientprotocol/sdk/unstable' with { 'resolution-mode': 'import' };
import type { JsonObject } from '../util/json.js';
import type { Params, ReceivedUpdate, Result } from './methods.js';

/** The params of `session/new`. `cwd` defaults to this process's, and directories may be relative to that. */
export type SessionOptions = Partial<Params<'session/new'>>;

/** One message of a conversation, as its updates have built it so far. */
export interface Message {
  /** Unset where a v1 agent gave none. */
  readonly id: string | undefined;
  readonly role: 'user' | 'agent' | 'thought';
  /** Text that came in chunks is joined into one block, unless a tool call came between. */
  content: ContentBlock[];
}

/** How a turn ended. */
export type TurnResult = Result<'session/prompt'>;

/** One prompt and all that the agent does about it. Iterating gives its updates, from the first. */
export interface Turn extends AsyncIterable<ReceivedUpdate> {
  /** Resolves when the turn has ended, and rejects if it failed. */
  readonly result: Promise<TurnResult>;
  /** The text of the agent's answer, once the turn has ended. */
  text(): Promise<string>;
  /** Asks the agent to stop. The turn then ends as `cancelled`. */
  cancel(): void;
}

/** Text, or content blocks. */
export type PromptInput = string | readonly (ContentBlock | string)[];

/** A session with an agent. Several parts of a program may have the same session open. */
export interface ClientSession extends AsyncDisposable {
  readonly id: string;
  /** The agent's whole reply to the set-up, with its modes and options. */
  readonly response: Omit<Result<'session/new'>, 'sessionId'>;
  /** The updates that belong to no turn: a replay, and what came before, between or after turns. */
  readonly updates: readonly ReceivedUpdate[];
  /** The conversation so far, as the agent has told it. */
  readonly messages: readonly Message[];
  /** Starts a turn, after any that is under way. `extra` joins the request's params. */
  prompt(input: PromptInput, extra?: JsonObject): Turn;
  /** Calls `listener` with every update from now on. Gives the function that stops it. */
  onUpdate(listener: (update: ReceivedUpdate) => void): () => void;
  /** Closes this handle. The agent is told once every handle on the session is closed. */
  close(): Promise<void>;
}
