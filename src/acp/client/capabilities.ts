import { ErrorCode, RpcError } from '../../api/errors.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import type { StartedApp } from '../module/endpoint.js';

const TERMINAL_METHODS = ['create', 'output', 'release', 'wait_for_exit', 'kill'].map((name) => `terminal/${name}`);

/** The params of a client's `initialize`. What it advertises follows from the handlers that its module has. */
export function initializeParams(
  { router, settings: { info } }: Pick<StartedApp, 'router' | 'settings'>,
  protocolVersion: number,
  extra: JsonObject = {},
): JsonObject {
  const { acp, acp2 } = router.chains;
  const elicitation = { form: {} };
  const clientCapabilities = {
    fs: {
      readTextFile: acp.agent.handles('fs/read_text_file'),
      writeTextFile: acp.agent.handles('fs/write_text_file'),
    },
    // This flag tells the agent that all five terminal methods work, so each must have a handler.
    terminal: TERMINAL_METHODS.every((method) => acp.agent.handles(method)),
    ...(acp.agent.handles('elicitation/create') && { elicitation }),
  };
  if (protocolVersion === 1)
    return { protocolVersion, clientInfo: info, clientCapabilities: { ...clientCapabilities, ...extra } };
  // The v1 fields are for an agent that answers with version 1.
  const capabilities = { ...(acp2.agent.handles('elicitation/create') && { elicitation }), ...extra };
  return { protocolVersion, info, capabilities, clientInfo: info, clientCapabilities };
}

/** What an agent said that it can do, in either version. */
export class AgentAbilities {
  readonly isV2: boolean;

  constructor(private readonly response: JsonObject) {
    this.isV2 = response.protocolVersion === 2;
  }

  /** Whether it has a session capability, such as `load`, `resume` or `fork`. */
  has(name: string): boolean {
    const { response } = this;
    if (this.isV2)
      return Boolean(
        valueAt(
          response,
          'capabilities',
          'session',
          ...(['new', 'load', 'resume', 'close'].includes(name) ? [] : [name]),
        ),
      );
    return Boolean(
      valueAt(response, 'agentCapabilities', ...(name === 'load' ? ['loadSession'] : ['sessionCapabilities', name])),
    );
  }

  /** Throws if a session's options need a capability that the agent lacks. Some agents would ignore them silently. */
  check(action: string, { additionalDirectories, systemPrompt, mcpServers }: JsonObject): void {
    const refuse = (what: string) =>
      new RpcError(
        ErrorCode.methodNotFound,
        `The agent does not support ${what}: its initialize reply has no such capability`,
      );
    if ((this.isV2 || action !== 'new') && !this.has(action)) throw refuse(`session/${action}`);
    if (Array.isArray(additionalDirectories) && additionalDirectories.length > 0 && !this.has('additionalDirectories'))
      throw refuse('additionalDirectories');
    if (systemPrompt != null && !this.has('systemPrompt')) throw refuse('systemPrompt');
    const transports = valueAt(
      this.response,
      ...(this.isV2 ? ['capabilities', 'session', 'mcp'] : ['agentCapabilities', 'mcpCapabilities']),
    );
    for (const { type = 'stdio' } of mcpServers as { type?: string }[]) {
      if (!valueAt(transports, type) && (this.isV2 || type !== 'stdio')) throw refuse(`MCP servers over ${type}`);
    }
  }
}
