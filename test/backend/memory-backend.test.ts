import { MemoryBackend } from '../../src/backend/memory-backend.js';
import { backendContract } from './contract/index.js';
import { openStore } from './contract/store.js';

backendContract(
  () => new MemoryBackend(true),
  async (backend, kind, id, fields) => (await openStore(backend)).store.create(kind, id, fields, 3_600_000),
);
