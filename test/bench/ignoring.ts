import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { HEALING_CONFIG } from '../../sandbox/incidents/index.ts';
import { Medic } from '../../sandbox/medic.ts';
import { Gateway } from '../soak/gateway.ts';
import { PARSERS, textsFor } from '../support/parsers.ts';
import { AT_ONCE, expectThat, headersFor, inTurns, range, report, timed, urlOf } from './tools.ts';

const EVENTS = 20_000;

/** Over raw sockets, so that the server and not the sender sets the rate. */
async function eventsASecond(url, message) {
  let left = EVENTS;
  async function sender() {
    const socket = connect(Number(new URL(url).port), '127.0.0.1');
    while (left-- > 0) {
      socket.write(message);
      const [answer] = await once(socket, 'data');
      expectThat(answer.includes(' 204 '), 'the event is ignored');
    }
    socket.end();
  }
  return (EVENTS * 1000) / (await timed(() => Promise.all(range(AT_ONCE).map(sender))));
}

export async function ignoring(sandbox) {
  // A pod as Knative sent it, made one that nobody cares about.
  const recorded = readFileSync('test/fixtures/knative-resource.jsonl', 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).body);
  const running = recorded.findLast(({ kind, metadata }) => kind === 'Pod' && metadata.ownerReferences);
  running.metadata.ownerReferences[0].kind = 'ReplicaSet';
  const body = JSON.stringify(running);
  const headers = {
    host: 'bench',
    ...headersFor('dev.knative.apiserver.resource.update'),
    'content-length': Buffer.byteLength(body),
  };
  const message = Buffer.from(
    `POST / HTTP/1.1\r\n${Object.entries(headers)
      .map((pair) => `${pair.join(': ')}\r\n`)
      .join('')}\r\n${body}`,
  );

  const gateway = new Gateway(sandbox.plane, 'runner-medic');
  let calls = 0;
  gateway.meddle = () => void calls++;
  await gateway.open();
  const bare = new Medic(['test/bench/bare-server.js']);
  const urls = [
    await urlOf(bare),
    (await sandbox.serve(HEALING_CONFIG, { KUBECONFIG: gateway.kubeconfig })).url,
  ];
  const rates = [[], []];
  for (const index of range(30)) rates[index % 2].push(await eventsASecond(urls[index % 2], message));
  await Promise.all([bare.stop(), sandbox.stopServers(), gateway.close()]);
  expectThat(calls === 0, 'it makes no API call');
  report(`Irrelevant events of ${body.length} bytes, with no API call`, {
    ...inTurns(rates[1], rates[0]),
    unit: '/s',
    limit: 0.5,
    isRate: true,
  });
}

export async function parsing() {
  const timeFor = async ({ parse, pieces }, length) => {
    const [texts, times] = [textsFor(pieces, length), []];
    while (times.length < 3) times.push(await timed(() => texts.forEach((text) => parse(text))));
    return Math.min(...times);
  };
  const rows = [];
  for (const [note, parser] of Object.entries(PARSERS))
    rows.push({ note, baseline: await timeFor(parser, 2 ** 17), ours: await timeFor(parser, 2 ** 20) });
  const [worst] = rows
    .filter(({ ours }) => ours > 5)
    .sort((a, b) => b.ours / b.baseline - a.ours / a.baseline);
  // Linear is 8, and quadratic 64.
  report('The worst parser, on eight times the text', { ...worst, limit: 24 });
}
