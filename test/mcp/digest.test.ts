import { expect, test } from 'vitest';
import { digest } from '../../src/mcp/questions/seal.js';

// Digests are in stored tasks and sealed state, so a later release must give the same ones.
test.each([
  [{ b: 1, a: [{ d: null, c: 'é' }], 10: 0, 9: 0, B: true }, 'rphZ2qnASEMiOAv3BRIoHC'],
  [{ B: true, a: [{ c: 'é', d: null }], 9: 0, 10: 0, b: 1, unset: undefined }, 'rphZ2qnASEMiOAv3BRIoHC'],
  [undefined, 'HY_GzrH5TGMm1tVIPSWPyy'],
  [{ n: 5n, at: new Date(0) }, 'A58ovOsh1F4XjQSOIcZqdI'],
])('the digest of %o is as it was released', (value, released) => {
  expect(digest(value)).toBe(released);
});
