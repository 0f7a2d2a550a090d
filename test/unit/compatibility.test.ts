import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { catalogue } from '../../functions/catalogue.ts';
import { loadConfig } from '../../lib/config/load.ts';
import { PODS } from '../../lib/kube/kinds.ts';
import { COMMON_REASONS } from '../../lib/pipeline/reasons.ts';
import { reserve } from '../../lib/safety/budget.ts';
import { leaseName, stateIn } from '../../lib/safety/state.ts';
import { pod } from '../../sandbox/manifests.ts';
import { Medic } from '../../sandbox/medic.ts';
import { planFor, stored } from '../support/plan.ts';

// What users have stored, and built on. These files are only ever added to.
const FOLDER = 'test/fixtures/compatibility';
const fixture = (name) => JSON.parse(readFileSync(`${FOLDER}/${name}`, 'utf8'));
const leaseOf = (state) => ({
  metadata: { annotations: { 'runner-medic.dev/state': JSON.stringify(state) } },
});

test('a Lease of format 1 is found under its name, and opens whole', () => {
  expect(leaseName({ function: 'delete-stale-runner', scope: 'ci/linux' })).toBe(
    'delete-stale-runner-ci-linux-89a12999',
  );
  expect(stateIn(leaseOf(fixture('lease-v1.json')))).toEqual(fixture('lease-v1.json'));
});

test('its reservations still count, and a write keeps all else, known or not', () => {
  const stored = { ...fixture('lease-v1.json'), later: { field: 1 } };
  const next = { target: 'new', attempt: 'a', at: '2026-01-05T09:01:00.000Z' };
  const state = stateIn(leaseOf(stored));
  expect(() => reserve(state, { max: 2, per: 600_000 }, next, 'scope')).toThrow('is spent');
  expect(reserve(state, { max: 3, per: 600_000 }, next, 'scope')).toEqual({
    ...stored,
    reservations: [...stored.reservations, next],
  });
});

test('a full configuration means what it meant', () => {
  const { functions, ...shared } = loadConfig(`${FOLDER}/config.yaml`, catalogue);
  const byName = Object.fromEntries(
    functions.map(({ declaration, mode, settings }) => [declaration.name, { ...settings, mode }]),
  );
  const asText = (_, value) => (typeof value === 'bigint' || value instanceof RegExp ? String(value) : value);
  expect(JSON.parse(JSON.stringify({ ...shared, functions: byName }, asText))).toMatchObject(
    fixture('config-as-read.json'),
  );
});

test('no released reason code is gone', () => {
  const current = {
    common: COMMON_REASONS,
    ...Object.fromEntries(catalogue.map(({ name, reasons }) => [name, reasons])),
  };
  for (const [name, codes] of Object.entries(fixture('reasons.json')))
    expect(Object.keys(current[name])).toEqual(expect.arrayContaining(codes));
});

test('the command line still starts as dist/runner-medic.js', async () => {
  const medic = new Medic(['dist/runner-medic.js', '--version']);
  expect([await medic.exitCode, medic.stdout]).toEqual([0, expect.stringMatching(/^\d+\.\d+\.\d+/)]);
});

test("a function of one's own can still search by annotation", async () => {
  let found;
  async function find(_, view) {
    found = await view.search(PODS, 'mark', 'ci');
    return [];
  }
  const adjust = ({ config }) =>
    (config.functions[0].declaration = { ...config.functions[0].declaration, find });
  const marked = { annotations: { mark: '' } };
  const pods = [stored(pod('ci/marked'), marked), stored(pod('ci/plain')), stored(pod('web/marked'), marked)];
  await planFor({ functions: { 'explain-pod': {} } }, pods, { adjust });
  expect(found).toMatchObject({ names: [{ namespace: 'ci', name: 'marked' }], isWhole: true });
});
