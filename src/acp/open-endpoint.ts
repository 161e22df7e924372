import { agentDefaults } from './agent/defaults.js';
import type { Neighbours } from './pipeline/component.js';
import { ModuleEndpoint, type StartedApp, type Position } from './module/endpoint.js';

/** A module's endpoint between its neighbours. Behind an agent's there is no neighbour, but the defaults. */
export function openEndpoint(app: StartedApp, position: Position, neighbours: Neighbours): ModuleEndpoint {
  const agent = position === 'agent' ? agentDefaults(() => endpoint) : neighbours.agent;
  const endpoint: ModuleEndpoint = new ModuleEndpoint(app, position, { ...neighbours, agent });
  return endpoint;
}
