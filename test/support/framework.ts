import { onTestFinished } from 'vitest';
import { Medic } from '../../sandbox/medic.ts';

/** What `npx functions-framework --target=...` runs. */
export function startFramework(target, env) {
  const args = [
    '--import',
    './test/support/loopback-only.js',
    'node_modules/.bin/functions-framework',
    `--target=${target}`,
  ];
  const medic = new Medic(args, env);
  onTestFinished(() => medic.stop());
  return medic;
}
