/** What must pass in one revision. */
export interface Expectation {
  revision: string;
  /** How many scenarios the suite requires. Their names come from its own requirements file. */
  required: number;
  /** The scenarios that the suite runs but does not score, and that must pass all the same. */
  unscored: string[];
  /** How many checks of `SKILL_SCENARIOS` must succeed. They are counted, since a skipped one is no failure. */
  skillChecks: number;
}

/** No revision requires these, so each is run by name. */
export const SKILL_SCENARIOS = ['sep-2640-skills-enumeration', 'sep-2640-skills-manifest', 'sep-2640-skills-directory'];

/** The checks that must succeed, where a scenario would pass without making them. */
export const NEEDED_CHECKS: Record<string, string[]> = {
  'server-sse-polling': ['server-sse-priming-event', 'server-sse-retry-field', 'server-sse-disconnect-resume'],
};

export const EXPECTATIONS: Expectation[] = [
  {
    revision: '2025-11-25',
    required: 30,
    // Two more are about cache hints, which this revision lacks.
    skillChecks: 43,
    unscored: ['server-session-lifecycle', 'server-sse-polling', 'json-schema-2020-12'],
  },
  {
    revision: '2026-07-28',
    required: 37,
    skillChecks: 45,
    unscored: [
      'json-schema-2020-12',
      'http-header-validation',
      'http-custom-header-server-validation',
      // The suite has one more, tasks-status-notifications, which skips its only check whatever the server does.
      'tasks-lifecycle',
      'tasks-capability-negotiation',
      'tasks-wire-fields',
      'tasks-request-state-removal',
      'tasks-mrtr-input',
      'tasks-request-headers',
      'tasks-dispatch-and-envelope',
      'tasks-required-task-error',
      'tasks-mrtr-composition',
    ],
  },
];
