#!/usr/bin/env node
import { fail } from './failure.js';
import { program } from './program.js';

await program().parseAsync().catch(fail);
