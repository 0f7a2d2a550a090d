import { readFileSync } from 'node:fs';
import { node } from '../../sandbox/manifests.ts';
import { CLI, Medic } from '../../sandbox/medic.ts';
import { startPod } from '../../sandbox/stand-ins/kubelet.ts';
import { expectThat, inTurns, median, memoryOf, range, report, send, timed, urlOf } from './tools.ts';
import { CONFIG, proxyPod, STARTUP } from './untainting.ts';

const FRAMEWORK = ['--import', './test/support/loopback-only.js', 'node_modules/.bin/functions-framework'];
const SERVE = [CLI, 'serve', 'untaint-node'];
const BARE = ['test/bench/bare-server.js'];

export async function coldStart(sandbox, proxy) {
  const { admin } = sandbox;
  const first = await admin.create(node('first'));
  await startPod(admin, await admin.create(proxyPod(proxy, 'first')));
  const plainEnv = { ...sandbox.envFor(CONFIG), PORT: '0' };

  async function start(args, env) {
    await admin.patch(first, { spec: { taints: STARTUP } });
    let medic, reply;
    const time = await timed(async () => {
      medic = new Medic(args, env);
      reply = await send(await urlOf(medic), 'dev.runner-medic.node.created', { name: 'first' });
    });
    const memory = memoryOf(medic, 'VmRSS');
    await medic.stop();
    return { time, memory, outcome: reply.decisions[0]?.outcome };
  }

  async function compare(title, { ours, baseline, turns = 31, env = plainEnv, limit }) {
    const samples = [];
    for (const args of range(turns).flatMap(() => [ours, baseline])) samples.push(await start(args, env));
    const of = (side, field) => samples.filter((_, index) => index % 2 === side).map((one) => one[field]);
    expectThat(
      of(0, 'outcome').every((outcome) => outcome === 'applied'),
      'the first decision untaints',
    );
    report(title, { ...inTurns(of(0, 'time'), of(1, 'time')), limit });
    return [median(of(0, 'memory')), median(of(1, 'memory'))];
  }

  const [memory, bareMemory] = await compare('Start to first untaint', {
    ours: SERVE,
    baseline: BARE,
    turns: 151,
    limit: 3,
  });
  report('Memory after that', {
    ours: memory,
    unit: 'MiB',
    limit: 90,
    note: `bare: ${Math.round(bareMemory)} MiB`,
  });

  // With this set, every Node 20 process parses its root certificates as it starts, a bare one too.
  const [{ cluster }] = JSON.parse(readFileSync(plainEnv.KUBECONFIG, 'utf8')).clusters;
  const env = { ...plainEnv, NODE_EXTRA_CA_CERTS: cluster['certificate-authority'] };
  await compare('The same with NODE_EXTRA_CA_CERTS', { ours: SERVE, baseline: BARE, env, limit: 3 });
  await compare('The same six calls with no library', {
    ours: ['test/bench/bare-untainter.js'],
    baseline: BARE,
  });
  await compare('The same start on the Functions Framework', {
    ours: [...FRAMEWORK, '--target=untaint-node'],
    baseline: [...FRAMEWORK, '--target=empty', '--source=test/bench/empty-function.js'],
  });
  await admin.patch(first, { spec: { taints: [] } });
}
