import type { PlanOptions } from './plan.js';

/** The groups that a tool asks for. Unset, the rules of every group apply. */
export type Groups = readonly string[] | undefined;

/** The `groups` option, if it is a list of strings. Anything else is reported. */
export function readGroups({ groups, where, problems }: PlanOptions): Groups {
  const given: unknown = groups;
  if (given === undefined || (Array.isArray(given) && given.every((name) => typeof name === 'string'))) return groups;
  problems.add('BAD_OPTION', where, "has `groups` that is not a list of strings. Give one, such as ['create'].");
  return undefined;
}

/** Reports each group that would change nothing, since no decorator of the input names it. */
export function checkGroupsExist(groups: Groups, known: ReadonlySet<string>, { where, problems }: PlanOptions): void {
  const fix = known.size > 0 ? `Use one of: ${[...known].join(', ')}.` : 'Give a rule that group, or leave it out.';
  for (const name of groups ?? []) {
    if (known.has(name)) continue;
    problems.add('BAD_OPTION', where, `has the group ${JSON.stringify(name)}, which no rule of its input has. ${fix}`);
  }
}

/** Reports `groups` on an input that is not a class. */
export function refuseGroups({ groups, where, problems }: PlanOptions): void {
  if (groups === undefined) return;
  const message = 'has `groups`, which only the rules of a class can have. Make its input a class, or leave them out.';
  problems.add('BAD_OPTION', where, message);
}
