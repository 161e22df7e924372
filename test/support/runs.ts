/**
 * A number of runs, or a count that grows with them, for a `*.property.test.ts` file.
 * It is `full` under `npm run test:properties`, and a tenth of that under `npm test`.
 */
export const runs = (full: number) => (process.env.FULL_RUNS ? full : Math.ceil(full / 10));
