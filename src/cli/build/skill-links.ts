import { join, relative } from 'node:path';
import { findSkills, LINK_LEADS_OUT } from '../../features/skills/folders.js';
import { UsageError } from '../failure.js';
import type { Bundle } from './bundle.js';

/** A copy turns a link into its file, so the program would serve what its source refuses to. */
export function checkSkillLinks({ sources, assets }: Bundle): void {
  if (!sources.some((source) => source.includes(join('features', 'skills', 'index.')))) return;
  for (const source of assets.values())
    findSkills(source, (where, message) => {
      if (message === LINK_LEADS_OUT) throw new UsageError(`${relative('.', where)} ${message}`);
    });
}
