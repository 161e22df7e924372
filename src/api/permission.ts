/** The part of a permission request that an answer is chosen from, in either version of ACP. */
export interface PermissionRequest {
  options: readonly { optionId: string; kind: string }[];
}

/** The answer to a permission request. */
export interface PermissionAnswer {
  outcome: { outcome: 'selected'; optionId: string } | { outcome: 'cancelled' };
}

function choose({ options }: PermissionRequest, kind: string): PermissionAnswer {
  const chosen = options.filter((option) => option.kind === kind);
  // Several options that all allow are a multiple-choice question, which only a person can answer.
  const option = kind === 'allow_once' && chosen.length > 1 ? undefined : chosen[0];
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
}

/** Answers a permission request by an option's kind, for this once. Without such an option the answer is `cancelled`. */
export const Permission = {
  allow: (request: PermissionRequest): PermissionAnswer => choose(request, 'allow_once'),
  reject: (request: PermissionRequest): PermissionAnswer => choose(request, 'reject_once'),
};
