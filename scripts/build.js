import { rmSync } from 'node:fs';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { 'runner-medic': 'bin/runner-medic.ts', functions: 'functions/index.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // The framework must be the caller's own copy, which holds the registry. Google's clients read files beside them.
  external: ['@google-cloud/functions-framework', '@google-cloud/container', 'google-auth-library'],
  // The Kubernetes client pulls in Node's own punycode, which prints a deprecation warning from Node 21.
  alias: { punycode: 'punycode/punycode.js' },
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
