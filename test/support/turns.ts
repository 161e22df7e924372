import { once } from 'node:events';
import { createTestChain, type ScriptedAgent, type TestChainOptions } from 'ferrule/testing';
import { closing } from './clean-up.js';
import { memoryLogger } from './logger.js';
import { type ModuleLike, moduleOf } from './modules.js';

const paramsOf = (messages: any[], wanted: string): any[] =>
  messages.filter(({ method }) => method === wanted).map(({ params }) => params);

/** A proxy between a scripted editor and agent, which closes with the test. */
export async function proxied(module: ModuleLike, options: TestChainOptions = {}) {
  const logger = memoryLogger();
  const chain = await closing(createTestChain(moduleOf(module), { logger, ...options }));
  /** The updates that reached the editor, or those of one kind. */
  const shown = (kind?: string): any[] =>
    paramsOf(chain.editorSaw, 'session/update')
      .map(({ update }) => update)
      .filter(({ sessionUpdate }) => !kind || sessionUpdate === kind);
  return {
    ...chain,
    lines: logger.lines,
    shown,
    /** The params of the messages with this method that reached the agent. */
    sentOn: (method: string) => paramsOf(chain.agentSaw, method),
    /** The text of each prompt that reached the agent. */
    heard: (): string[] =>
      paramsOf(chain.agentSaw, 'session/prompt').map(({ prompt }) => prompt.map(({ text }: any) => text).join('')),
    /** The v2 states that reached the editor. */
    states: (): string[] => shown('state_update').map(({ state }) => state),
  };
}

/** Resolves once a signal has aborted. */
export const stopped = async (signal: AbortSignal) => void (signal.aborted || (await once(signal, 'abort')));

/** Asks permission in a way that both versions take, and gives the chosen option's id, or "cancelled". */
export async function askPermission({ client, sessionId }: ScriptedAgent, toolCall: object = {}): Promise<string> {
  const call = { toolCallId: 't', ...toolCall };
  const { outcome }: any = await client.request('session/request_permission', {
    sessionId,
    title: 'Go on?',
    toolCall: call,
    subject: { type: 'tool_call', toolCall: call },
    options: [
      { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
      { optionId: 'no', name: 'No', kind: 'reject_once' },
    ],
  } as any);
  return outcome.optionId ?? outcome.outcome;
}
