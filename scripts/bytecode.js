// Takes the built command line through one untaint, on a made-up cluster, and saves what V8 compiled for that.
// Compiling everything would make a file that takes three times as long to load.
import { isAscii } from 'node:buffer';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer, Server } from 'node:http';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Script } from 'node:vm';

const metadata = {
  name: 'a',
  namespace: 'a',
  uid: 'a',
  labels: { a: 'a' },
  creationTimestamp: '2026-01-01T00:00:00Z',
};
const containers = [{ resources: { requests: { cpu: '1' } } }];
// One object that passes for a node, a DaemonSet and its pod.
const object = {
  metadata: { ...metadata, ownerReferences: [{ kind: 'DaemonSet', uid: 'a', controller: true }] },
  spec: { nodeName: 'a', containers, taints: [{ key: 'a', effect: 'NoSchedule' }] },
  status: { conditions: [{ type: 'Ready', status: 'True' }] },
};
const cluster = createServer(({ url }, response) =>
  response
    .writeHead(url.includes('configmaps') ? 404 : 200)
    .end(JSON.stringify({ ...object, items: [object] })),
);
await once(cluster.listen(0, '127.0.0.1'), 'listening');

const folder = mkdtempSync(join(tmpdir(), 'runner-medic-build-'));
const files = {
  RUNNER_MEDIC_CONFIG:
    'mode: enforce # a\nfunctions:\n  untaint-node:\n    rules:\n      - { taint: a, daemonSets: ["a/a"] }\n',
  KUBECONFIG: JSON.stringify({
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server: `http://127.0.0.1:${cluster.address().port}` } }],
    users: [{ name: 'a', user: {} }],
  }),
};
for (const [name, text] of Object.entries(files))
  writeFileSync((process.env[name] = join(folder, name)), text);

const { listen } = Server.prototype;
Server.prototype.listen = function (...options) {
  return listen.apply(
    this.once('listening', () => rehearse(this.address().port)),
    options,
  );
};

async function rehearse(port) {
  const headers = {
    'ce-specversion': '1.0',
    'ce-id': '1',
    'ce-source': 'build',
    'ce-type': 'dev.runner-medic.node.created',
  };
  await fetch(`http://127.0.0.1:${port}`, { method: 'POST', headers, body: '{"name": "a"}' });
  // The launcher looks for this name.
  const builder = `${process.version}-${process.arch}-${statSync(process.execPath).size}`;
  writeFileSync(`${filename}.${builder}.bytecode`, script.createCachedData());
  rmSync(folder, { recursive: true });
  process.exit(0);
}

const filename = resolve(process.argv.splice(2, Infinity, 'serve', '--port', '0')[0]);
const source = readFileSync(filename);
if (!isAscii(source)) throw new Error('The launcher would misread a script that is not ASCII');
const script = new Script(String(source), { filename });
script.runInThisContext()(createRequire(filename), {});
