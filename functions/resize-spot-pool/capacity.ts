import {
  HOSTNAME_LABEL,
  isAdmitted,
  type Room,
  roomOn,
  type Tenant,
  tenantOf,
  withTenant,
  ZONE_LABEL,
} from '../../lib/fit/room.ts';
import { isManagedTaint, isStartupTaint, type StartupTaint } from '../../lib/fit/taints.ts';
import { labelsOfNewNode, taintsOfNewNode } from '../../lib/gke/node-template.ts';
import type { ZoneSize } from '../../lib/gke/reader.ts';
import { isReady } from '../../lib/kube/objects/fields.ts';
import { isTerminating, ownerOf } from '../../lib/kube/objects/metadata.ts';
import type { Node } from '../../lib/kube/objects/node.ts';
import { isMirrorPod, type Pod } from '../../lib/kube/objects/pod.ts';
import { amountOf } from '../../lib/kube/quantity.ts';
import { elapsed, MINUTE } from '../../lib/time.ts';
import type { Observation } from './observe.ts';
import type { Pool } from './pool.ts';

// No real node has this name, so a pod that is pinned to a host fits no new node.
const UNNAMED = '(new node)';

// The cluster autoscaler's own default for how long it waits for a node.
export const NODE_COMES_WITHIN = 15 * MINUTE;

export interface Zone extends ZoneSize {
  /** Of the target, the nodes that are Ready and released. The rest are on their way. */
  arrived: number;
  /** A new node here, with its DaemonSet and static pods on it. */
  newNode: Room;
}

export interface Capacity {
  zones: Zone[];
  /** The space left on the nodes that have arrived. */
  rooms: Room[];
  /** Those of them that are open for work and run only their own DaemonSet and static pods. */
  unused: { room: Room; zone: Zone | undefined; createdAt: number }[];
  target: number;
  onItsWay: number;
}

export function capacityOf(
  pool: Pool,
  { boundPods, daemonSets, startupTaints }: Observation,
  now: number,
): Capacity {
  const startup = [
    ...startupTaints,
    ...pool.settings.startupTaints.map((taint) => ({ taint, nodeSelector: {} })),
  ];
  const podsByNode = new Map(pool.nodes.map(({ metadata }): [string, Pod[]] => [metadata.name, []]));
  for (const pod of boundPods) podsByNode.get(pod.spec.nodeName)?.push(pod);
  const podsOn = (node: Node | undefined): Pod[] => podsByNode.get(node?.metadata.name ?? '') ?? [];

  const residents = [
    ...daemonSets.map(({ metadata, spec }) => tenantOf({ metadata, spec: spec.template.spec })),
    ...podsOn(pool.sibling).filter(isMirrorPod).map(tenantOf),
  ];
  const zones = pool.zones.map((size) => ({
    ...size,
    arrived: 0,
    newNode: newNodeIn(size.zone, pool, startup, residents),
  }));
  const released = pool.nodes.filter((node) => isReleased(node, startup) && !awaitsDevices(node, pool, now));
  for (const node of released) {
    const zone = zoneOf(node, zones);
    if (zone && zone.arrived < zone.target) zone.arrived++;
  }

  const staying = released
    .filter((node) => !isTerminating(node))
    .map((node) => ({ node, room: roomOn(node, podsOn(node)) }));
  return {
    zones,
    rooms: staying.map(({ room }) => room),
    unused: staying
      .filter(
        ({ node, room }) =>
          !room.taints.some(isManagedTaint) &&
          podsOn(node).every((pod) => isMirrorPod(pod) || ownerOf(pod, 'DaemonSet')),
      )
      .map(({ node, room }) => ({
        room,
        zone: zoneOf(node, zones),
        createdAt: node.metadata.creationTimestamp,
      })),
    target: zones.reduce((total, { target }) => total + target, 0),
    onItsWay: zones.reduce((total, { target, arrived }) => total + target - arrived, 0),
  };
}

function isReleased(node: Node, startup: StartupTaint[]): boolean {
  return (
    isReady(node) && !node.spec.taints.some((taint) => isStartupTaint(taint, node.metadata.labels, startup))
  );
}

/** A node is Ready minutes before its GPU driver is. */
function awaitsDevices({ metadata, status }: Node, { allocatable }: Pool, now: number): boolean {
  const isMissing = ([resource, amount]: [string, bigint]): boolean =>
    resource.includes('/') && amount > 0n && amountOf(status.allocatable, resource) === 0n;
  return (
    elapsed(metadata.creationTimestamp, now) < NODE_COMES_WITHIN &&
    Object.entries(allocatable).some(isMissing)
  );
}

function newNodeIn(zone: string, pool: Pool, startup: StartupTaint[], residents: Tenant[]): Room {
  const labels = {
    ...labelsOfNewNode(pool.gke, zone, pool.sibling),
    ...pool.settings.labels,
    [HOSTNAME_LABEL]: UNNAMED,
  };
  const taints = taintsOfNewNode(pool.gke).filter((taint) => !isStartupTaint(taint, labels, startup));
  const empty: Room = { name: UNNAMED, labels, taints, free: pool.allocatable, tenants: [] };
  // A static pod has its node already, and no taint keeps it off.
  return residents.filter(({ spec }) => spec.nodeName || isAdmitted(spec, empty)).reduce(withTenant, empty);
}

/** A node with no zone label is counted where most are still missing. */
function zoneOf({ metadata: { labels } }: Node, zones: Zone[]): Zone | undefined {
  const missing = ({ target, arrived }: Zone): number => target - arrived;
  const label = labels[ZONE_LABEL];
  return label
    ? zones.find(({ zone }) => zone === label)
    : zones.toSorted((a, b) => missing(b) - missing(a))[0];
}
