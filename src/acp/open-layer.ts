import { agentDefaults } from './agent-defaults.js';
import type { Neighbours } from './component.js';
import { Layer, type LayerApp, type Role } from './layer.js';

/** A module's layer between its neighbours. Behind an agent's there is no neighbour, but the defaults. */
export function openLayer(app: LayerApp, role: Role, neighbours: Neighbours): Layer {
  const agent = role === 'agent' ? agentDefaults(() => layer) : neighbours.agent;
  const layer: Layer = new Layer(app, role, { ...neighbours, agent });
  return layer;
}
