export const V1 = {
  protocolVersion: 1,
  agentCapabilities: {
    loadSession: true,
    mcpCapabilities: { acp: true },
    sessionCapabilities: { resume: {}, fork: {}, close: {} },
  },
};
export const V2 = {
  protocolVersion: 2,
  info: { name: 'raw', version: '1' },
  capabilities: { session: { mcp: { acp: {} }, fork: {} } },
};

export const chunk = (text: string, messageId?: string) => ({
  sessionUpdate: 'agent_message_chunk',
  content: { type: 'text', text },
  ...(messageId && { messageId }),
});
export const state = (name: string, rest?: object) => ({ sessionUpdate: 'state_update', state: name, ...rest });
export const prompt = (sessionId: string, text: string) => ({ sessionId, prompt: [{ type: 'text', text }] });

/** The params of a permission request, with its options in the order that Gemini CLI lists them. */
export const permission = (sessionId: string, kinds = ['allow_always', 'allow_once', 'reject_once']): any => ({
  sessionId,
  title: 'Edit',
  toolCall: { toolCallId: 't' },
  options: kinds.map((kind, at) => ({ kind, name: kind, optionId: `${kind} ${at}` })),
});
