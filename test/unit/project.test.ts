import { readFileSync } from 'node:fs';
import { ESLint } from 'eslint';
import { satisfies } from 'semver';
import { expect, test } from 'vitest';
import { catalogue } from '../../functions/catalogue.ts';
import { parseConfig } from '../../lib/config/load.ts';

const PAGES = [
  'README.md',
  'docs/configuration.md',
  ...catalogue.map(({ name }) => `functions/${name}/README.md`),
];

test.each(['20.19.0', '24.0.0'])('every dependency supports Node %s', (version) => {
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  expect(
    Object.keys(packages).filter((path) => !satisfies(version, packages[path].engines?.node ?? '*')),
  ).toEqual([]);
});

test.each(PAGES)('the configurations in %s load', (page) => {
  const examples = [...readFileSync(page, 'utf8').matchAll(/```yaml\n([^`]*)```/g)];
  expect(examples).not.toHaveLength(0);
  for (const [, text] of examples) expect(parseConfig(text, page, catalogue).functions).not.toHaveLength(0);
});

test.each([
  ['lib/text.ts', '../functions/catalogue.ts'],
  ['functions/untaint-node/decide.ts', '../resize-spot-pool/decide.ts'],
  ['functions/untaint-node/decide.ts', '../../lib/kube/api.ts'],
])('the linter stops %s importing %s', async (filePath, imported) => {
  const [{ messages }] = await new ESLint().lintText(`import '${imported}';\n`, { filePath });
  expect(messages.map(({ ruleId }) => ruleId)).toContain('no-restricted-imports');
});
