/** The part of a permission request that an answer is chosen from, in either version of ACP. */
export interface PermissionRequest {
  options: readonly { optionId: string; kind: string }[];
}

/** The answer to a permission request. */
export interface PermissionAnswer {
  outcome: { outcome: 'selected'; optionId: string } | { outcome: 'cancelled' };
}

type Option = PermissionRequest['options'][number];

/** ACP has one kind for refusing a call and for ending the whole turn. Agents that offer both name the second so. */
const ENDS_TURN = /cancel|abort|interrupt|stop/i;

const ofKind = ({ options }: PermissionRequest, kind: string) => options.filter((option) => option.kind === kind);

const answerWith = (option: Option | undefined): PermissionAnswer => ({
  outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' },
});

/** Answers a permission request by an option's kind, for this once. Without such an option the answer is `cancelled`. */
export const Permission = {
  allow: (request: PermissionRequest): PermissionAnswer => {
    const options = ofKind(request, 'allow_once');
    // Several options that all allow are a multiple-choice question, which only a person can answer.
    return answerWith(options.length === 1 ? options[0] : undefined);
  },
  reject: (request: PermissionRequest): PermissionAnswer => {
    const options = ofKind(request, 'reject_once');
    return answerWith(options.find(({ optionId }) => !ENDS_TURN.test(optionId)) ?? options[0]);
  },
};
