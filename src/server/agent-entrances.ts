import type { Component } from '../acp/pipeline/component.js';
import type { ChainSettings } from '../acp/pipeline/conductor.js';
import { isSigningIn, signIn, signingInThroughUs } from '../acp/pipeline/terminal-sign-in.js';
import { agentFrontend } from './frontends.js';
import type { Lifecycle } from './lifecycle.js';

/** Serves a row of components on stdio, as an agent. If the editor only wants to sign in, the agent's command does that. */
export function listenAsAgent(row: readonly Component[], settings: ChainSettings, lifecycle: Lifecycle): Promise<void> {
  const command = row.at(-1)?.command;
  if (command && isSigningIn()) return signIn(command);
  const components = row.map((component) => (component.command ? signingInThroughUs(component) : component));
  return lifecycle.listenOnStdio(agentFrontend(components, settings));
}
