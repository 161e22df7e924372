import { agentDefaults } from './agent/defaults.js';
import type { Neighbours } from './pipeline/component.js';
import { ModuleEndpoint, type StartedApp, type Position } from './module/endpoint.js';

/** Makes a module's endpoint. An agent has no neighbour on its agent side, so its defaults stand there. */
export function openEndpoint(app: StartedApp, position: Position, neighbours: Neighbours): ModuleEndpoint {
  const agent = position === 'agent' ? agentDefaults(() => endpoint) : neighbours.agent;
  const endpoint: ModuleEndpoint = new ModuleEndpoint(app, position, { ...neighbours, agent });
  return endpoint;
}
