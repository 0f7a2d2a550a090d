import { expect, test } from 'vitest';
import packageJson from '../../package.json' with { type: 'json' };
import { CLI, Medic } from '../../sandbox/medic.ts';
import { scratchFile } from '../support/files.ts';

const SPY = `
  const vm = require('node:vm');
  vm.Script = class extends vm.Script {
    constructor(source, options) {
      super(source, options);
      console.error(options.cachedData && !this.cachedDataRejected ? 'saved' : 'compiled');
    }
  };`;

test.each([
  ['the Node that built it', '', 'saved'],
  ['another release', "Object.defineProperty(process, 'version', { value: 'v20.0.0' });", 'compiled'],
  ['another build of that release', 'process.execPath = __filename;', 'compiled'],
  ['a Node that cannot see its own file', "process.execPath = '/nonexistent';", 'compiled'],
])('the saved bytecode is for one Node alone: %s', async (_, disguise, expected) => {
  const medic = new Medic(['--require', scratchFile('spy.cjs', disguise + SPY), CLI, '--version']);
  expect(await medic.exitCode).toBe(0);
  expect([medic.stdout.trim(), medic.stderr.trim()]).toEqual([packageJson.version, expected]);
});
