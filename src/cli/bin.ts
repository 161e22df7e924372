#!/usr/bin/env node
import { fail, UsageError } from './failure.js';
import { program } from './program.js';

// Node ends a process that has nothing left to wait for, and would not say why.
const stuck = () => void fail(new UsageError('The module awaits a promise that nothing is left to settle.'));

process.once('beforeExit', stuck);
await program().parseAsync().catch(fail);
process.off('beforeExit', stuck);
