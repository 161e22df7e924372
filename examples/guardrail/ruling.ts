import { type Verdict, VERDICTS } from './rules.js';

/** A verdict, and why. */
export interface Ruling {
  verdict: Verdict;
  reason: string;
}

/** A ruling that nobody can overrule. */
export const deny = (reason: string): Ruling => ({ verdict: 'deny', reason });

/** A ruling that leaves it to the user. */
export const ask = (reason: string): Ruling => ({ verdict: 'ask', reason });

/** The ruling of a rule about `what`. */
export const byRule = (verdict: Verdict, what: string): Ruling => ({
  verdict,
  reason: `the rules ${{ allow: 'allow', ask: 'ask about', deny: 'do not allow' }[verdict]} ${what}`,
});

/** The first of the strictest. */
export const strictest = (first: Ruling, ...others: Ruling[]): Ruling =>
  others.reduce(
    (worst, next) => (VERDICTS.indexOf(next.verdict) > VERDICTS.indexOf(worst.verdict) ? next : worst),
    first,
  );
