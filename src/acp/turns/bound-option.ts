import type { AcpProtocol } from '../../api/methods.js';
import type { OptionRoute } from '../../router/turn-routes.js';
import type { JsonObject } from '../../util/json.js';

/** A `@ConfigOption` in one session. Its property becomes an accessor, so that the editor never shows a stale value. */
export class BoundOption {
  #value: string;

  /** `onChange` hears when the service itself sets the property. */
  constructor(
    readonly id: string,
    readonly declared: OptionRoute,
    instance: object,
    onChange: () => void,
  ) {
    const { member } = declared.route;
    this.#value = this.#checked(Reflect.get(instance, member.key) ?? declared.choices[0]?.value);
    Object.defineProperty(instance, member.key, {
      configurable: true,
      enumerable: true,
      get: () => this.#value,
      set: (value: unknown) => {
        if (value === this.#value) return;
        this.#value = this.#checked(value);
        onChange();
      },
    });
  }

  get valueList(): string {
    return this.declared.choices.map(({ value }) => JSON.stringify(value)).join(', ');
  }

  /** Takes the editor's choice, and says whether it is one of the values. */
  choose(value: unknown): boolean {
    const isValid = this.#takes(value);
    if (isValid) this.#value = value;
    return isValid;
  }

  /** The option as the editor is told of it. */
  describe(protocol: AcpProtocol): JsonObject {
    const { route, choices } = this.declared;
    const { name, description } = route.options;
    return {
      [protocol === 'acp' ? 'id' : 'configId']: this.id,
      name,
      ...(description && { description }),
      type: 'select',
      currentValue: this.#value,
      options: choices,
    };
  }

  #takes(value: unknown): value is string {
    return this.declared.choices.some((choice) => choice.value === value);
  }

  #checked(value: unknown): string {
    if (this.#takes(value)) return value;
    const { where } = this.declared.route.target;
    throw new TypeError(`${where} cannot be ${JSON.stringify(value)}: its values are ${this.valueList}`);
  }
}
