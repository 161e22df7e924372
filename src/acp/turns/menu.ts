import { InvalidInput } from '../../common/errors.js';
import { notAllowed, passesGuards } from '../../router/target.js';
import { send } from '../../rpc/port.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import type { AcpCall } from '../module/call.js';
import type { ModuleEndpoint } from '../module/endpoint.js';
import type { AcpSession } from '../module/session.js';
import { BoundOption } from './bound-option.js';

/** The id of the option that stands for a v1 agent's modes. An editor that is given options ignores `modes`. */
const MODE_OPTION = 'agent-mode';

const listIn = (holder: unknown, field: string) => {
  const list = valueAt(holder, field);
  return Array.isArray(list) ? list.filter(isObject) : undefined;
};

/** An option's id, in either version. */
export const optionIdOf = (option: JsonObject): unknown => option.configId ?? option.id;

/** The commands and options of one session: the agent's, as it last listed them, and the module's beside them. */
export class Menu {
  agentOptions: JsonObject[] = [];
  /** A v1 agent's current mode. */
  modeId: unknown;
  #modes: JsonObject[] = [];
  #agentCommands: JsonObject[] = [];
  readonly #commands = new Map<unknown, JsonObject>();
  readonly #options = new Map<unknown, BoundOption>();

  constructor(
    private readonly endpoint: ModuleEndpoint,
    private readonly session: AcpSession,
  ) {}

  /** Adds those of the module's commands and options that their guards allow. */
  async addOwn(call: AcpCall): Promise<void> {
    const { app, protocol } = this.endpoint;
    const { commands, options } = app.router.turns;
    const isV2 = protocol === 'acp2';
    this.#commands.clear();
    for (const [name, { target, options: given }] of commands) {
      const { description, hint } = given;
      const input = hint && { input: { ...(isV2 && { type: 'text' }), hint } };
      if (await passesGuards(target, call.attempt))
        this.#commands.set(name, { ...(isV2 && { type: 'command' }), name, description, ...input });
    }
    for (const [id, declared] of options) {
      if (this.#options.has(id) || !(await passesGuards(declared.route.target, call.attempt))) continue;
      const { instance } = await call.resolve(declared.route.service.recipe);
      this.#options.set(id, new BoundOption(id, declared, instance as object, () => this.#announceOptions()));
    }
  }

  /** Applies the values that a set-up gives for the module's options, and gives its params without them. */
  takeInitialValues(params: unknown): unknown {
    const entries = listIn(params, 'configOptions') ?? [];
    const others = entries.filter(({ configId }) => !this.endpoint.app.router.turns.options.has(configId as string));
    // ACP says that a value which is not allowed is ignored here.
    for (const { configId, value } of entries) this.#options.get(configId)?.choose(value);
    return others.length === entries.length ? params : { ...(params as JsonObject), configOptions: others };
  }

  /** Notes what the reply to a set-up, or to a change of an option, lists. Gives it with the module's part added. */
  inReply(method: string, reply: unknown): unknown {
    const isSetUp = method !== 'session/set_config_option';
    this.agentOptions = listIn(reply, 'configOptions') ?? this.agentOptions;
    this.#agentCommands = listIn(reply, 'availableCommands') ?? this.#agentCommands;
    this.#modes = listIn(valueAt(reply, 'modes'), 'availableModes') ?? this.#modes;
    this.modeId = valueAt(reply, 'modes', 'currentModeId') ?? this.modeId;
    if (isSetUp) this.#warnOfHidden();
    const listsCommands = isSetUp && this.#commands.size > 0 && this.endpoint.protocol === 'acp2';
    if (this.#options.size === 0 && !listsCommands) return reply;
    return {
      ...(reply as JsonObject),
      ...(this.#options.size > 0 && { configOptions: this.#allOptions() }),
      ...(listsCommands && { availableCommands: this.#allCommands() }),
    };
  }

  /** Notes what an update lists, and gives it with the module's part added. */
  inUpdate(update: JsonObject): JsonObject {
    switch (update.sessionUpdate) {
      case 'available_commands_update':
        this.#agentCommands = listIn(update, 'availableCommands') ?? [];
        return this.#commands.size > 0 ? { ...update, availableCommands: this.#allCommands() } : update;
      case 'config_option_update':
        this.agentOptions = listIn(update, 'configOptions') ?? [];
        return this.#options.size > 0 ? { ...update, configOptions: this.#allOptions() } : update;
      case 'current_mode_update':
        this.noteMode(update.currentModeId);
    }
    return update;
  }

  noteMode(modeId: unknown): void {
    this.modeId = modeId;
    if (this.#showsModes) this.#announceOptions();
  }

  /** A v1 set-up's reply has no place for commands. */
  announceCommands(): void {
    if (this.#commands.size > 0 && this.endpoint.protocol === 'acp')
      this.#announce({ sessionUpdate: 'available_commands_update', availableCommands: this.#agentCommands });
  }

  /** Answers `session/set_config_option`, unless the option is the agent's. */
  set(call: AcpCall, params: unknown): Promise<unknown> | undefined {
    const [id, value] = [valueAt(params, 'configId'), valueAt(params, 'value')];
    const isOwn = !this.session.parent && this.endpoint.app.router.turns.options.has(id as string);
    if (!isOwn && !(id === MODE_OPTION && this.#showsModes)) return undefined;
    return (isOwn ? this.#setOwn(call, id as string, value) : this.#setMode(call, value)).then(() => ({
      configOptions: this.agentOptions,
    }));
  }

  async #setOwn(call: AcpCall, id: string, value: unknown): Promise<void> {
    const option = this.#options.get(id);
    if (!option || !(await passesGuards(option.declared.route.target, call.attempt)))
      throw notAllowed(`The option "${id}"`);
    if (!option.choose(value))
      throw new InvalidInput(`The option "${id}" takes one of ${option.valueList}, and not ${JSON.stringify(value)}`);
  }

  /** This goes through the module as the editor's own request would, so that rules about modes hold. */
  async #setMode(call: AcpCall, modeId: unknown): Promise<void> {
    const params = { sessionId: this.session.id, modeId };
    const reply = send(this.endpoint.fromClient, 'session/set_mode', params, call.attempt.signal);
    call.leaveQueue();
    await reply;
  }

  #warnOfHidden(): void {
    for (const id of this.agentOptions.map(optionIdOf)) {
      const where = this.#options.get(id)?.declared.route.target.where;
      const message = `${where ?? ''} hides the agent's own option "${String(id)}". Give it another \`id\` to show both.`;
      if (where) this.endpoint.app.settings.logger.warn({}, message);
    }
  }

  get #showsModes(): boolean {
    return this.#options.size > 0 && this.agentOptions.length === 0 && this.#modes.length > 0;
  }

  #allCommands(): JsonObject[] {
    return [...this.#agentCommands.filter(({ name }) => !this.#commands.has(name)), ...this.#commands.values()];
  }

  #allOptions(): JsonObject[] {
    const options = this.#modes.map(({ id, name, description }) => ({ value: id, name, description }));
    const mode = {
      id: MODE_OPTION,
      name: 'Mode',
      category: 'mode',
      type: 'select',
      currentValue: this.modeId,
      options,
    };
    const theirs = this.#showsModes ? [mode] : this.agentOptions;
    const ours = [...this.#options.values()].map((option) => option.describe(this.endpoint.protocol));
    return [...theirs.filter((option) => !this.#options.has(optionIdOf(option))), ...ours];
  }

  #announceOptions(): void {
    this.#announce({ sessionUpdate: 'config_option_update', configOptions: this.agentOptions });
  }

  /** The update passes `inUpdate` on its way out. Until a set-up is answered, its reply will say the same. */
  #announce(update: JsonObject): void {
    const { id: sessionId, isOpen, heldUpdates, hasEnded } = this.session;
    if (isOpen && !heldUpdates && !hasEnded)
      this.endpoint.neighbours.client.notify('session/update', { sessionId, update });
  }
}
