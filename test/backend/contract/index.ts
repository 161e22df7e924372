import type { Backend } from 'ferrule';
import { describe } from 'vitest';
import { formatContract, type Plant } from './format.js';
import { sessionsContract } from './sessions.js';
import { storeContract } from './store.js';
import { tasksContract } from './tasks.js';

/** All that a backend must do. `fresh` makes an empty one that several servers can share. */
export function backendContract(fresh: () => Backend, plant: Plant): void {
  describe('the store', () => storeContract(fresh));
  describe('tasks', () => tasksContract(fresh));
  describe('sessions', () => sessionsContract(fresh));
  describe('the stored format', () => formatContract(fresh, plant));
}
