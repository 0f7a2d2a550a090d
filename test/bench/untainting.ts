import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Credentials } from '../../lib/kube/credentials.ts';
import { NODES } from '../../lib/kube/kinds.ts';
import { Watch } from '../../lib/kube/watch.ts';
import { node, ownedBy, pod, readyStatus } from '../../sandbox/manifests.ts';
import { CLI, Medic } from '../../sandbox/medic.ts';
import { until } from '../../sandbox/processes.ts';
import { startPod } from '../../sandbox/stand-ins/kubelet.ts';
import { each, expectThat, median, memoryOf, range, report, send, timed, urlOf } from './tools.ts';

export const UNTAINTING = { 'untaint-node': { rules: [{ taint: 'startup', daemonSets: ['kuik/proxy'] }] } };
export const STARTUP = [{ key: 'startup', effect: 'NoSchedule' }];
const CONFIG = { mode: 'enforce', functions: UNTAINTING };
const STARTS = 31;
const FRAMEWORK = ['--import', './test/support/loopback-only.js', 'node_modules/.bin/functions-framework'];

export const proxyPod = (proxy, nodeName) => pod(`kuik/proxy-${nodeName}`, { nodeName }, ownedBy(proxy));

/** Nodes that each have a pod of the DaemonSet, and can be made new again. */
class Nodes {
  constructor(admin, proxy) {
    Object.assign(this, { admin, proxy, made: new Set() });
  }

  async renew(amount) {
    const { admin, proxy, made } = this;
    const names = range(amount).map((index) => `new-${index}`);
    await each(names, async (name) => {
      if (!made.has(name)) await Promise.all([admin.create(node(name)), admin.create(proxyPod(proxy, name))]);
      else await admin.setStatus(proxyPod(proxy, name), readyStatus(false));
      made.add(name);
      await admin.patch(node(name), { spec: { taints: STARTUP } });
    });
    return names;
  }
}

export async function coldStart(sandbox, proxy) {
  const { admin } = sandbox;
  const first = await admin.create(node('first'));
  await startPod(admin, await admin.create(proxyPod(proxy, 'first')));
  const env = { ...sandbox.envFor(CONFIG), PORT: '0' };
  // With this set, every Node 20 process parses its root certificates as it starts, a bare one too.
  const withCa = {
    ...env,
    NODE_EXTRA_CA_CERTS: JSON.parse(readFileSync(env.KUBECONFIG, 'utf8')).clusters[0].cluster[
      'certificate-authority'
    ],
  };
  const programs = {
    ours: [CLI, 'serve', 'untaint-node'],
    bare: ['test/bench/bare-server.js'],
    least: ['test/bench/bare-untainter.js'],
    'ours with a CA': [CLI, 'serve', 'untaint-node'],
    'bare with a CA': ['test/bench/bare-server.js'],
    framework: [...FRAMEWORK, '--target=untaint-node'],
    empty: [...FRAMEWORK, '--target=empty', '--source=test/bench/empty-function.js'],
  };
  const samples = [];
  for (const [name, args] of range(STARTS).flatMap(() => Object.entries(programs))) {
    await admin.patch(first, { spec: { taints: STARTUP } });
    let medic, reply;
    const time = await timed(async () => {
      medic = new Medic(args, name.endsWith('with a CA') ? withCa : env);
      reply = await send(await urlOf(medic), 'dev.runner-medic.node.created', { name: 'first' });
    });
    samples.push({ name, time, memory: memoryOf(medic, 'VmRSS') });
    await medic.stop();
    expectThat(
      /^(bare|empty)/.test(name) || reply.decisions[0].outcome === 'applied',
      'the first decision untaints',
    );
  }
  await admin.patch(first, { spec: { taints: [] } });
  const of = (wanted, field) =>
    median(samples.filter(({ name }) => name === wanted).map((sample) => sample[field]));
  report('Start to first untaint', { ours: of('ours', 'time'), baseline: of('bare', 'time'), limit: 3 });
  report('The same six calls with no library', { ours: of('least', 'time'), baseline: of('bare', 'time') });
  report('Start to first untaint, with NODE_EXTRA_CA_CERTS', {
    ours: of('ours with a CA', 'time'),
    baseline: of('bare with a CA', 'time'),
    limit: 3,
  });
  report('Memory after that', {
    ours: of('ours', 'memory'),
    unit: 'MiB',
    limit: 90,
    note: `bare: ${Math.round(of('bare', 'memory'))} MiB`,
  });
  report('The same start on the Functions Framework', {
    ours: of('framework', 'time'),
    baseline: of('empty', 'time'),
  });
}

export async function untainting(sandbox, proxy) {
  const { admin, plane } = sandbox;
  const nodes = new Nodes(admin, proxy);
  const awaited = new Map();
  const stop = new AbortController();
  const changed = ({ metadata, spec }) =>
    spec.taints?.length || awaited.get(metadata.name)?.(performance.now());
  const ignore = () => undefined;
  const listener = { changed, skippedAhead: ignore, connected: ignore, failed: console.error };
  void new Watch(new Credentials({ KUBECONFIG: plane.kubeconfig() }), { kind: NODES }, listener).run(
    stop.signal,
  );

  let server;
  /** A watching server has its own say on each renewed node, which must not count. */
  async function renewed(amount) {
    const names = await nodes.renew(amount);
    for (let printed = -1; printed !== server?.stdout.length; await sleep(300))
      printed = server?.stdout.length;
    return names;
  }

  const ways = {
    bare: () => (name) => admin.patch(node(name), { spec: { taints: [] } }),
    async 'by HTTP event'() {
      server = await sandbox.serve(CONFIG);
      return (_, ready) => send(server.url, 'dev.knative.apiserver.resource.update', ready);
    },
    async 'by --watch'() {
      server = await sandbox.serve(CONFIG, {}, ['--watch', '--sweep-every', '24h']);
      await until('its first sweep', () => server.stdout.includes('"sweep"'));
      return ignore;
    },
  };

  /** For each way, the median over three turns. Each turn has a new process, warmed on 200 nodes. */
  async function compare(amount, measure) {
    const samples = Object.fromEntries(Object.keys(ways).map((way) => [way, []]));
    for (const [way, start] of range(3).flatMap(() => Object.entries(ways))) {
      const act = await start();
      const release = async (name) => {
        const gone = new Promise((resolve) => awaited.set(name, resolve));
        await act(name, await startPod(admin, proxyPod(proxy, name)));
        return { gone };
      };
      const burst = async (names) => Promise.all((await each(names, release)).map(({ gone }) => gone));
      await burst(await renewed(200));
      samples[way].push(await measure(await renewed(amount), release, burst));
      await sandbox.stopServers();
    }
    return Object.entries(samples).map(([way, values]) => [way, median(values)]);
  }
  const reportAll = (title, limit, [[, baseline], ...ours]) =>
    ours.forEach(([way, time]) => report(`${title}, ${way}`, { ours: time, baseline, limit }));

  reportAll(
    'Pod Ready to taint gone',
    3,
    await compare(60, async (names, release) => {
      const times = [];
      // By when the watch showed it, since an HTTP answer comes only after the Event is written.
      for (const name of names) {
        const began = performance.now();
        const { gone } = await release(name);
        times.push((await gone) - began);
      }
      return median(times);
    }),
  );
  for (const amount of [200, 1000])
    reportAll(
      `${amount} nodes at once`,
      4,
      await compare(amount, (names, _, burst) => timed(() => burst(names))),
    );
  stop.abort();
}
