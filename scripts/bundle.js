import { execFileSync } from 'node:child_process';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { lean } from './lean/index.js';

/** They read files beside them, so they cannot be bundled. */
export const GOOGLE_CLIENTS = ['@google-cloud/container', 'google-auth-library'];
const KUBE_CLIENT = '@kubernetes/client-node/dist/config.js';

const COMMON = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // The framework must be the caller's own copy, which holds the registry.
  external: ['@google-cloud/functions-framework', ...GOOGLE_CLIENTS],
  // The Kubernetes client pulls in Node's own punycode, which prints a deprecation warning from Node 21.
  alias: { punycode: 'punycode/punycode.js' },
  logLevel: 'warning',
};

/** For what other programs import. */
export function bundleModule(name, entry, folder) {
  return build({
    ...COMMON,
    entryPoints: { [name]: entry },
    outdir: folder,
    splitting: true,
    format: 'esm',
    chunkNames: `${name}/[name]-[hash]`,
    // Bundled CommonJS packages still call require() for Node's own modules.
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
  });
}

/** The command line, as bin/launcher.cjs expects it: one script, its bytecode, and the Kubernetes client apart. */
export async function bundleCommand(folder, more = {}) {
  const script = join(folder, 'command.cjs');
  await build({
    ...COMMON,
    stdin: { contents: `export { KubeConfig } from '${KUBE_CLIENT}';`, resolveDir: '.' },
    outfile: join(folder, 'kube-client.cjs'),
  });
  const apart = {
    name: 'apart',
    setup: (bundler) =>
      bundler.onResolve({ filter: /^@kubernetes\// }, () => ({ path: './kube-client.cjs', external: true })),
  };
  await build({
    ...COMMON,
    ...more,
    plugins: [apart, lean, ...(more.plugins ?? [])],
    entryPoints: ['bin/runner-medic.ts'],
    outfile: script,
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 160,
    supported: { 'dynamic-import': false },
    banner: { js: "(function (require, module) { 'use strict';" },
    footer: { js: '})' },
  });
  copyFileSync('bin/launcher.cjs', join(folder, 'runner-medic.cjs'));
  // For those who start it by this path.
  writeFileSync(join(folder, 'runner-medic.js'), "#!/usr/bin/env node\nimport './runner-medic.cjs';\n", {
    mode: 0o755,
  });
  execFileSync(process.execPath, ['scripts/bytecode.js', script], { env: {}, timeout: 60_000 });
}
