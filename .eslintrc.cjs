const { readdirSync } = require('node:fs');
const { join } = require('node:path');
const { createNodeResolver } = require('eslint-plugin-import-x');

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
const onPublicApi = ['openapi', 'search', 'apps', 'skills'];
const mayUseFeatures = ['features', 'server', ...outermost];

const foldersIn = (path) =>
  readdirSync(join(__dirname, path), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? entry.name : [],
  );
const inSource = (folders) => folders.map((folder) => `src/${folder}`);

// Each zone says that its `target` may not import its `from`, statically, dynamically or for a type.
const zones = [
  ...layers.map((layer, index) => ({
    target: `src/${layer}`,
    from: inSource([...layers.slice(index + 1).filter((later) => later !== 'features'), ...outermost]),
    message: 'Imports point up the layers, never down.',
  })),
  {
    target: inSource(foldersIn('src').filter((folder) => !mayUseFeatures.includes(folder))),
    from: 'src/features',
    message: 'The core must work without its features. Join them in src/server.',
  },
  ...foldersIn('src/features').map((feature) => ({
    target: `src/features/${feature}`,
    from: 'src/features',
    except: [feature],
    message: 'A feature must work without the others.',
  })),
  {
    target: inSource(onPublicApi.map((feature) => `features/${feature}`)),
    from: 'src',
    except: ['index.ts', 'features'],
    message: "This feature imports only the public entry point, as a user's package would.",
  },
];

module.exports = {
  root: true,
  env: { node: true, es2024: true },
  parser: '@typescript-eslint/parser',
  parserOptions: { sourceType: 'module' },
  plugins: ['@typescript-eslint', 'import-x'],
  settings: {
    'import-x/extensions': ['.ts'],
    'import-x/resolver-next': [createNodeResolver({ extensionAlias: { '.js': ['.ts', '.js'] } })],
  },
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
      // The Nest example's packages are not in our install, so it has no types here.
      excludedFiles: ['**/*.test.ts', 'examples/nest/**'],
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
    {
      files: ['src/**/*.ts'],
      rules: {
        // A type is gone at run time, and a dynamic import waits until every module has loaded.
        'import-x/no-cycle': ['error', { ignoreExternal: true, allowUnsafeDynamicCyclicDependency: true }],
        'import-x/no-restricted-paths': ['error', { basePath: __dirname, zones }],
        'no-restricted-syntax': [
          'error',
          {
            selector: 'TSImportType[source.value=/^\\./]',
            message: 'Use `import type`, which the rules about folders can see.',
          },
        ],
      },
    },
    {
      files: ['examples/**/*.ts'],
      rules: {
        'no-restricted-syntax': [
          'error',
          {
            selector: '[source.value=/^(\\.\\.\\u002F)+(src|dist)\\u002F/]',
            message: "An example imports 'ferrule' and its other entry points, as a user does.",
          },
        ],
      },
    },
    {
      files: ['src/cli/templates/**/*.ts'],
      // A schema's class only describes data, so a plain object fits it.
      rules: { '@typescript-eslint/no-unsafe-class-instance-assignment': 'off' },
    },
    { files: ['*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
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
