import type { ContentBlock } from '@agentclientprotocol/sdk/unstable' with { 'resolution-mode': 'import' };
import type { PromptInput } from './client-session.js';
import type { StopReason } from './methods.js';

/** The content blocks of a prompt, in either version of ACP. */
export type TurnPrompt = readonly ContentBlock[];

/** How the agent's answer to one prompt ended. */
export interface TurnEnd {
  stopReason: StopReason;
  /** The text of the answer, as it left the module. */
  text: string;
}

/** Prompts the agent through the later handlers. Without an argument it sends the prompt as it came. */
export type NextTurn = (prompt?: PromptInput) => Promise<TurnEnd>;

/** What a stream of text is: the agent's answer, its reasoning, or the output of its commands and other tools. */
export type TextKind = 'message' | 'thought' | 'terminal';

/** The options of `@Command`. */
export interface CommandOptions {
  /** What follows the slash. By default the method's name. */
  name?: string;
  description: string;
  /** What the editor shows in place of the text after the name. */
  hint?: string;
}

/** The options of `@ConfigOption`. */
export interface ConfigOptionOptions {
  /** By default the property's name. */
  id?: string;
  name: string;
  description?: string;
  /** What the user chooses from. A value is shown as itself, unless it has a `name`. */
  values: readonly (string | { value: string; name: string; description?: string })[];
}

/** The options of `@OnText`. */
export interface TextOptions {
  /** By default `'message'` and `'thought'`. */
  kinds?: readonly TextKind[];
}
