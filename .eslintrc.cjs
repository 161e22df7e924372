// Imports point up this list, never down.
const layers = [
  'util',
  'api',
  'common',
  'decorators',
  'container',
  'schema',
  'router',
  'rpc',
  'transport',
  'auth',
  'http',
  'backend',
  'mcp',
  'acp',
  'features',
  'server',
];
const outermost = ['testing', 'cli'];

module.exports = {
  root: true,
  env: { node: true, es2024: true },
  parser: '@typescript-eslint/parser',
  parserOptions: { sourceType: 'module' },
  plugins: ['@typescript-eslint'],
  extends: ['eslint:recommended', 'plugin:@typescript-eslint/strict'],
  ignorePatterns: ['dist', 'node_modules'],
  rules: {
    eqeqeq: ['error', 'always', { null: 'ignore' }],
    '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
    '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
  },
  overrides: [
    {
      files: ['src/**/*.ts', 'examples/**/*.ts'],
      excludedFiles: ['*.test.ts'],
      extends: ['plugin:@typescript-eslint/strict-type-checked'],
      parserOptions: { projectService: true, tsconfigRootDir: __dirname },
      rules: {
        // `return refuse(…)` is how the source leaves early.
        '@typescript-eslint/no-confusing-void-expression': 'off',
        // MCP 2026 deprecates logs, roots and sampling, but they stay in the protocol and so in our API.
        '@typescript-eslint/no-deprecated': [
          'error',
          { allow: ['CreateMessageRequestParams', 'LoggingLevel', 'Root', 'roots', 'sampling', 'logging'] },
        ],
        '@typescript-eslint/no-empty-object-type': ['error', { allowInterfaces: 'with-single-extends' }],
        '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
        '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
        '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      },
    },
    ...layers.map((layer, index) => ({
      files: [`src/${layer}/**/*.ts`],
      rules: {
        'no-restricted-imports': [
          'error',
          { patterns: [{ regex: `^(\\.\\./)+(${[...layers.slice(index + 1), ...outermost].join('|')})/` }] },
        ],
      },
    })),
    {
      files: ['test/**/*.{ts,mts,cts,js,mjs,cjs}', '*.test.ts'],
      rules: {
        '@typescript-eslint/no-explicit-any': 'off',
        '@typescript-eslint/no-extraneous-class': 'off',
        '@typescript-eslint/no-non-null-assertion': 'off',
      },
    },
  ],
};
