import { Fault, isFault, tolerate } from '../../lib/errors.ts';
import type { StartupTaint } from '../../lib/fit/taints.ts';
import { cpuAndMemory, knownMachineType, otherResources } from '../../lib/gke/allocatable.ts';
import { MACHINE_TYPE_LABEL, POOL_LABEL } from '../../lib/gke/node-template.ts';
import type { NodePool } from '../../lib/gke/objects.ts';
import { type GkeReader, zoneSizes } from '../../lib/gke/reader.ts';
import { DAEMON_SETS, EVENTS, NODES, PODS } from '../../lib/kube/kinds.ts';
import { qualifiedName } from '../../lib/kube/names.ts';
import type { KubeEvent } from '../../lib/kube/objects/event.ts';
import { isReady } from '../../lib/kube/objects/fields.ts';
import type { Node } from '../../lib/kube/objects/node.ts';
import { type DaemonSet, isUnschedulable, type Pod } from '../../lib/kube/objects/pod.ts';
import type { Resources } from '../../lib/kube/quantity.ts';
import { type FieldFilter, getExisting } from '../../lib/kube/reader.ts';
import type { Target } from '../../lib/pipeline/decision.ts';
import type { View } from '../../lib/pipeline/declaration.ts';
import { listAllowed } from '../../lib/safety/exemptions.ts';
import type { ResizeRecord } from '../../lib/safety/state.ts';
import { elapsed, HOUR } from '../../lib/time.ts';
import { excusal } from './demand.ts';
import { type MissingPool, NODE_POOL, type Pool } from './pool.ts';
import type { PoolSettings, Settings } from './settings.ts';

// An older resize says nothing about the pool as it is now.
const RESIZE_MATTERS_FOR = HOUR;
const UNBOUND: FieldFilter[] = [['spec.nodeName', '=', '']];
const BOUND_AND_ALIVE: FieldFilter[] = [
  ['spec.nodeName', '!=', ''],
  ['status.phase', '!=', 'Succeeded'],
  ['status.phase', '!=', 'Failed'],
];

export interface Observation {
  subject: Target;
  /** The unschedulable pods, and the pod that was asked about whatever its state. */
  pods: Pod[];
  /** Empty when nothing made it worth asking GKE. */
  pools: (Pool | MissingPool)[];
  boundPods: Pod[];
  daemonSets: DaemonSet[];
  scaleUps: KubeEvent[];
  startupTaints: StartupTaint[];
}

export async function observe(subject: Target, view: View<Settings>): Promise<Observation> {
  const { cluster, settings, startupTaints } = view;
  const empty = { subject, pods: [], pools: [], boundPods: [], daemonSets: [], scaleUps: [], startupTaints };
  if (subject.kind === NODE_POOL && !settings.pools.some(({ name }) => name === subject.name)) {
    throw new Fault('not-found', `${subject.name} is not among the configured pools`);
  }
  if (subject.kind === PODS.kind) {
    const pod = await getExisting(cluster, PODS, subject);
    if (excusal(pod)) return { ...empty, pods: [pod] };
  }

  // The Leases come first: a resize that starts after this read makes ours conflict.
  const records = await Promise.all(settings.pools.map(({ name }) => recordOf(name, view)));
  const unschedulable = (await listAllowed(view, PODS, UNBOUND)).filter(isUnschedulable);
  const isWanted =
    subject.kind === NODE_POOL ||
    records.some(({ lastResize }) => isRecent(lastResize)) ||
    unschedulable.some((pod) => !excusal(pod));
  if (!isWanted) return { ...empty, pods: unschedulable };

  const isAssisting = settings.pools.some(({ assistAutoscalerAfter }) => assistAutoscalerAfter !== undefined);
  const [nodes, daemonSets, scaleUps] = await Promise.all([
    cluster.list(NODES),
    cluster.list(DAEMON_SETS),
    isAssisting ? listAllowed(view, EVENTS, [['reason', '=', 'TriggeredScaleUp']]) : [],
  ]);
  const pools = await Promise.all(
    settings.pools.map((pool, index) =>
      observePool(pool, records[index] ?? {}, nodes, view.gke).catch((fault: unknown) => {
        if (isFault(fault, 'gke-not-found')) return { settings: pool, fault };
        throw fault;
      }),
    ),
  );

  const hasNodes = pools.some((pool) => 'nodes' in pool && pool.nodes.length > 0);
  const boundPods = hasNodes ? await cluster.list(PODS, { fields: BOUND_AND_ALIVE }) : [];
  // A pod that was bound between the two lists must not count as both waiting and taking room.
  const bound = new Set(boundPods.map(({ metadata }) => qualifiedName(metadata)));
  const pods = unschedulable.filter(({ metadata }) => !bound.has(qualifiedName(metadata)));
  return { subject, pods, pools, boundPods, daemonSets, scaleUps, startupTaints };
}

type Stored = Pick<Pool, 'lastResize' | 'stateFault'>;

async function recordOf(pool: string, view: View<Settings>): Promise<Stored> {
  try {
    return { lastResize: (await view.state(pool)).resize };
  } catch (error) {
    if (isFault(error, 'state-unavailable')) return { stateFault: error };
    throw error;
  }
}

function isRecent(record: ResizeRecord | undefined): boolean {
  return record !== undefined && elapsed(Date.parse(record.at), Date.now()) < RESIZE_MATTERS_FOR;
}

async function observePool(
  settings: PoolSettings,
  { lastResize, stateFault }: Stored,
  allNodes: Node[],
  reader: GkeReader,
): Promise<Pool> {
  // The operation comes before the sizes, so that a finished one is always seen with the sizes that it left.
  const name = isRecent(lastResize) ? lastResize?.operation : undefined;
  const operation = name ? await reader.operation(name).catch(tolerate('gke-not-found')) : undefined;
  const gke = await reader.nodePool(settings.name);
  const zones = await zoneSizes(reader, gke);

  const nodes = allNodes.filter(({ metadata }) => metadata.labels[POOL_LABEL] === settings.name);
  const sibling = siblingAmong(nodes, gke);
  // A device shows as 0 until its driver is up.
  const shown = Object.entries(sibling?.status.allocatable ?? {}).filter(([, amount]) => amount > 0n);
  const known: Resources = { ...otherResources(gke), ...Object.fromEntries(shown), ...settings.allocatable };
  const { machineType } = gke.config;
  const zone = 'cpu' in known && 'memory' in known ? undefined : zones[0]?.zone;
  const estimated =
    zone && cpuAndMemory(gke, knownMachineType(machineType) ?? (await reader.machineType(zone, machineType)));
  return {
    settings,
    gke,
    zones,
    nodes,
    sibling,
    allocatable: { ...estimated, ...known },
    lastResize,
    stateFault,
    operation,
  };
}

/** The oldest Ready node of the pool's present machine type: a new one may not show its devices yet. */
function siblingAmong(nodes: Node[], { config: { machineType } }: NodePool): Node | undefined {
  return nodes
    .filter(
      (node) => isReady(node) && (node.metadata.labels[MACHINE_TYPE_LABEL] ?? machineType) === machineType,
    )
    .sort((a, b) => a.metadata.creationTimestamp - b.metadata.creationTimestamp)[0];
}
