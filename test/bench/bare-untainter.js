// The six calls of an untaint with no library, check or log: what Node and the API server cost by themselves.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Agent, request } from 'node:https';

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const { server: origin, 'certificate-authority': caFile } = clusters[0].cluster;
const agent = new Agent({ keepAlive: true, ca: readFileSync(caFile) });

async function call(method, path, body) {
  const headers = {
    authorization: `Bearer ${users[0].user.token}`,
    'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
  };
  const [response] = await once(
    request(origin + path, { method, agent, headers }).end(JSON.stringify(body)),
    'response',
  );
  await once(response.resume(), 'end');
  return response.statusCode;
}

const server = createServer(async (_, response) => {
  await call('GET', '/api/v1/nodes/first');
  await call('GET', '/apis/apps/v1/namespaces/kuik/daemonsets/proxy');
  await call('GET', '/api/v1/namespaces/kuik/pods?fieldSelector=spec.nodeName%3Dfirst');
  await call('GET', '/api/v1/namespaces/runner-medic/configmaps/runner-medic-pause');
  const status = await call('PATCH', '/api/v1/nodes/first', { spec: { taints: [] } });
  const event = { metadata: { generateName: 'first' }, involvedObject: { kind: 'Node', name: 'first' } };
  await call('POST', '/api/v1/namespaces/default/events', event);
  response.end(JSON.stringify({ decisions: [{ outcome: status === 200 ? 'applied' : 'failed' }] }));
}).listen(0, '127.0.0.1', () => console.log(`Listening on http://127.0.0.1:${server.address().port}`));
