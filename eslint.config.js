import js from '@eslint/js';
import regexp from 'eslint-plugin-regexp';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const forbid = (regex, message) => ({
  'no-restricted-imports': ['error', { patterns: [{ regex, message }] }],
});

export default defineConfig(
  { ignores: ['dist/'] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error', 'max-depth': ['error', 3] } },
  {
    files: ['{bin,lib,functions,sandbox,demo,scripts}/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      complexity: ['error', 16],
    },
  },
  {
    // Outside text reaches these patterns, so none may take more than linear time.
    files: ['{lib,functions}/**/*.ts'],
    plugins: { regexp },
    rules: {
      'regexp/no-super-linear-backtracking': ['error', { report: 'potential' }],
      'regexp/no-super-linear-move': ['error', { report: 'potential', ignorePartial: false }],
    },
  },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['lib/**'], rules: forbid('(^|/)functions/', 'The pipeline knows no function by name.') },
  {
    files: ['functions/*/**'],
    rules: forbid(
      '^\\.\\./(?!\\.\\./lib/)|/(kube/api|gke/(client|sdk)|pipeline/(apply|pass))\\.ts$|^(node:|@google-cloud/|@kubernetes/)',
      'A function imports only its own folder and lib/, and nothing that can write.',
    ),
  },
);
