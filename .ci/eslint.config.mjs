// ESLint 10 reads only flat configs. The rules themselves are in .eslintrc.cjs.
import { FlatCompat } from '@eslint/eslintrc';
import js from '@eslint/js';
import { fileURLToPath } from 'node:url';
import rules from '../.eslintrc.cjs';

const baseDirectory = fileURLToPath(new URL('..', import.meta.url));

export default new FlatCompat({ baseDirectory, recommendedConfig: js.configs.recommended }).config(rules);
