import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BootError, type Class, createDecorator, defineModule, Module, ResourceCatalog, Service } from '../../index.js';
import { loadSkills } from './load.js';
import { SkillMethods } from './methods.js';
import { EXTENSION } from './protocol.js';
import { SkillStore } from './store.js';

/** Has the root import the methods. Under the guards of one folder, they would fail for the others too. */
const NeedsSkillMethods = createDecorator({
  module: defineModule({
    name: 'skills',
    providers: [SkillStore, SkillMethods],
    extensions: { [EXTENSION]: { directoryRead: true } },
  }),
});

function placeOf(folder: unknown): string {
  const isFileUrl = (typeof folder === 'string' || folder instanceof URL) && String(folder).startsWith('file:');
  if (isFileUrl) return resolve(fileURLToPath(folder));
  if (typeof folder === 'string' && folder !== '') return resolve(folder);
  const message = "needs a folder on disk. Give a path, or new URL('./skills', import.meta.url).";
  throw new BootError([{ code: 'BAD_OPTION', where: 'skills', message }]);
}

/** A module for `imports`, which serves the skills in and under a folder. It reads and checks them at once. */
export function skills(folder: string | URL): Class {
  const loaded = loadSkills(placeOf(folder));

  // Each folder has a class of its own, so that one does not replace another.
  @Service()
  class Skills {
    constructor(store: SkillStore, catalog: ResourceCatalog) {
      store.add(loaded, catalog);
    }
  }

  @NeedsSkillMethods()
  @Module({ providers: [Skills] })
  class SkillsModule {}
  return SkillsModule;
}
