/* eslint-disable prefer-rest-params -- a rest parameter would show in the public signatures */
import type { AcpContext } from '../api/context.js';
import type { Class } from '../api/schema-source.js';
import type {
  CommandOptions,
  ConfigOptionOptions,
  NextTurn,
  TextKind,
  TextOptions,
  TurnEnd,
  TurnPrompt,
} from '../api/turns.js';
import type { Awaitable } from '../util/awaitable.js';
import type { Marks } from './items.js';
import { propertyOf, withRole } from './metadata.js';
import { misplaced, refuseBare } from './misuse.js';

// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- a method without `return` is the common case
type Ending = Pick<TurnEnd, 'stopReason'> | undefined | void;

/** Wraps a whole turn, in both versions of ACP. However often it calls `next`, the editor sees one turn. */
export function OnTurn(): Marks<(prompt: TurnPrompt, ctx: AcpContext, next: NextTurn) => Awaitable<Ending>> {
  refuseBare('@OnTurn', arguments);
  return withRole('@OnTurn', { kind: 'turn' });
}

/** Runs once a session is set up and the editor has its id. The first prompt waits for it. */
export function OnSession(): Marks<(ctx: AcpContext) => unknown> {
  refuseBare('@OnSession', arguments);
  return withRole('@OnSession', { kind: 'session' });
}

/** Offers a method as a slash command. It gets the text after its name, and a string that it returns is said. */
export function Command(
  options: CommandOptions,
): Marks<(rest: string, ctx: AcpContext, next: NextTurn) => Awaitable<Ending | string>> {
  refuseBare('@Command', arguments);
  return withRole('@Command', { kind: 'command', options });
}

/** Rewrites each stream of the agent's text on its way to the editor. It may hold text back. */
export function OnText(
  options: TextOptions = {},
): Marks<(chunks: AsyncIterable<string>, ctx: AcpContext, kind: TextKind) => AsyncIterable<string>> {
  refuseBare('@OnText', arguments);
  return withRole('@OnText', { kind: 'text', options });
}

/** Shows a property of a session-scoped class among the editor's options for the session. */
export function ConfigOption(options: ConfigOptionOptions): (target: object, key: string, method?: undefined) => void {
  refuseBare('@ConfigOption', arguments);
  return (target, key: string | undefined, descriptor) => {
    if (key === undefined)
      throw misplaced((target as Class).name, 'has @ConfigOption, which is for properties. Move it to one.');
    propertyOf(target, key, descriptor).roles.unshift({ kind: 'option', options });
  };
}
