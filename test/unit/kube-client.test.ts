import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Deadline } from '../../lib/deadline.ts';
import { connect } from '../../lib/kube/api.ts';
import { Credentials } from '../../lib/kube/credentials.ts';
import { NODES } from '../../lib/kube/kinds.ts';
import { loadKubeConfig } from '../../lib/kube/kubeconfig.ts';
import { LiveReader } from '../../lib/kube/live-reader.ts';
import { SharedLists } from '../../lib/kube/shared-lists.ts';
import { listenOnLoopback } from '../../sandbox/processes.ts';
import { kubeconfigFor, scratchFile } from '../support/files.ts';

async function clientOf(handle, { user, timeLimit = 60_000 } = {}) {
  const server = createServer(handle);
  const KUBECONFIG = scratchFile(
    'kubeconfig',
    kubeconfigFor(`http://127.0.0.1:${await listenOnLoopback(server)}/prefix`, user),
  );
  onTestFinished(() => server.close().closeAllConnections());
  return connect(new Credentials({ KUBECONFIG }), new Deadline(timeLimit));
}

test('a list follows every page, under the path of the server', async () => {
  const api = await clientOf(({ url }, response) => {
    const isLast = url.includes('continue=more');
    response.end(
      JSON.stringify({ metadata: { continue: isLast ? '' : 'more' }, items: [{ metadata: { name: url } }] }),
    );
  });
  const names = (await new LiveReader(api).list(NODES)).map(({ metadata }) => metadata.name);
  expect(names).toEqual(['/prefix/api/v1/nodes?limit=500', '/prefix/api/v1/nodes?limit=500&continue=more']);
});

test('a burst shares lists, but nobody gets one that began before it asked', async () => {
  let lists = 0;
  const reader = { list: async () => (++lists === 3 ? Promise.reject(new Error('down')) : [lists]) };
  const shared = new SharedLists().through(reader, new Deadline(60_000));
  const burst = () => Promise.all([1, 2, 3].map(() => shared.list(NODES).catch(({ message }) => message)));
  expect(await burst()).toEqual([[1], [2], [2]]);
  expect(await burst()).toEqual(['down', [4], [4]]);
});

test('a rotated token is picked up at the first 401', async () => {
  let valid = 'first';
  const tokenFile = scratchFile('token', 'first\n');
  const handle = ({ headers }, response) =>
    response.writeHead(headers.authorization === `Bearer ${valid}` ? 200 : 401).end(`"${valid}"`);
  const api = await clientOf(handle, { user: { tokenFile } });
  expect(await api('GET', '/')).toBe('first');
  writeFileSync(tokenFile, (valid = 'second'));
  expect(await api('GET', '/')).toBe('second');
});

test('an exec plugin gives the token, and is not run for each request', async () => {
  const args = ['-e', 'console.log(JSON.stringify({ status: { token: String(process.pid) } }))'];
  const api = await clientOf(({ headers }, response) => response.end(`"${headers.authorization}"`), {
    user: { exec: { command: process.execPath, args } },
  });
  const first = await api('GET', '/');
  expect(first).toMatch(/^Bearer \d+$/);
  expect(await api('GET', '/')).toBe(first);
});

test.each([
  ['never answers', () => {}],
  ['stops halfway', (_, response) => response.write('{')],
])('a server that %s is a passing fault, which may have taken effect', async (_, handle) => {
  const api = await clientOf(handle, { timeLimit: 300 });
  await expect(api('DELETE', '/')).rejects.toMatchObject({ reason: 'cluster-unavailable', refused: false });
});

test("a 404 that is not the API server's does not say that an object is gone", async () => {
  const api = await clientOf((_, response) => response.writeHead(404).end('<html>no such route</html>'));
  await expect(new LiveReader(api).get(NODES, { name: 'n' })).rejects.toMatchObject({
    reason: 'cluster-unavailable',
  });
});

test('of several kubeconfigs the first wins, and a missing one is passed over', () => {
  const files = [
    '/nonexistent',
    ...['https://first.invalid', 'https://second.invalid'].map((server) =>
      scratchFile('k', kubeconfigFor(server)),
    ),
  ];
  expect(loadKubeConfig({ KUBECONFIG: files.join(delimiter) }).getCurrentCluster().server).toBe(
    'https://first.invalid',
  );
});

test('in a pod with no kubeconfig, the service account is used', () => {
  const env = { HOME: '/nonexistent', KUBERNETES_SERVICE_HOST: 'cluster.invalid' };
  expect(loadKubeConfig(env).getCurrentUser().name).toBe('inClusterUser');
});
