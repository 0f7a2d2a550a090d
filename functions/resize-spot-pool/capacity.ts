import {
  HOSTNAME_LABEL,
  isAdmitted,
  type Room,
  roomOn,
  tenantOf,
  withTenant,
  ZONE_LABEL,
} from '../../lib/fit/room.ts';
import { isStartupTaint, type StartupTaint } from '../../lib/fit/taints.ts';
import { labelsOfNewNode, taintsOfNewNode } from '../../lib/gke/node-template.ts';
import type { ZoneSize } from '../../lib/gke/reader.ts';
import { isReady } from '../../lib/kube/objects/fields.ts';
import { isTerminating } from '../../lib/kube/objects/metadata.ts';
import type { Node } from '../../lib/kube/objects/node.ts';
import type { DaemonSet, Pod } from '../../lib/kube/objects/pod.ts';
import type { Observation } from './observe.ts';
import type { Pool } from './pool.ts';

// No real node has this name, so a pod that is pinned to a host fits no new node.
const UNNAMED = '(new node)';

export interface Zone extends ZoneSize {
  /** Of the target, the nodes that are Ready and released. The rest are on their way. */
  arrived: number;
  /** A new node here, with its DaemonSets' pods on it. */
  newNode: Room;
}

export interface Capacity {
  zones: Zone[];
  /** The space left on the nodes that have arrived. */
  rooms: Room[];
  target: number;
  onItsWay: number;
}

export function capacityOf(pool: Pool, { boundPods, daemonSets, startupTaints }: Observation): Capacity {
  const startup = [
    ...startupTaints,
    ...pool.settings.startupTaints.map((taint) => ({ taint, nodeSelector: {} })),
  ];
  const released = pool.nodes.filter(
    (node) =>
      isReady(node) &&
      !node.spec.taints.some((taint) => isStartupTaint(taint, node.metadata.labels, startup)),
  );
  const zones = pool.zones.map((size) => ({
    ...size,
    arrived: 0,
    newNode: newNodeIn(size.zone, pool, startup, daemonSets),
  }));
  for (const node of released) {
    const zone = zoneOf(node, zones);
    if (zone && zone.arrived < zone.target) zone.arrived++;
  }

  const podsOn = new Map(released.map(({ metadata }): [string, Pod[]] => [metadata.name, []]));
  for (const pod of boundPods) podsOn.get(pod.spec.nodeName)?.push(pod);
  return {
    zones,
    rooms: released
      .filter((node) => !isTerminating(node))
      .map((node) => roomOn(node, podsOn.get(node.metadata.name) ?? [])),
    target: zones.reduce((total, { target }) => total + target, 0),
    onItsWay: zones.reduce((total, { target, arrived }) => total + target - arrived, 0),
  };
}

function newNodeIn(zone: string, pool: Pool, startup: StartupTaint[], daemonSets: DaemonSet[]): Room {
  const labels = { ...labelsOfNewNode(pool.gke, zone, pool.sibling), [HOSTNAME_LABEL]: UNNAMED };
  const taints = taintsOfNewNode(pool.gke).filter((taint) => !isStartupTaint(taint, labels, startup));
  const empty: Room = { name: UNNAMED, labels, taints, free: pool.allocatable, tenants: [] };
  return daemonSets
    .filter(({ spec }) => isAdmitted(spec.template.spec, empty))
    .map(({ metadata, spec }) => tenantOf({ metadata, spec: spec.template.spec }))
    .reduce(withTenant, empty);
}

/** A node with no zone label is counted where most are still missing. */
function zoneOf({ metadata: { labels } }: Node, zones: Zone[]): Zone | undefined {
  const missing = ({ target, arrived }: Zone): number => target - arrived;
  const label = labels[ZONE_LABEL];
  return label
    ? zones.find(({ zone }) => zone === label)
    : zones.toSorted((a, b) => missing(b) - missing(a))[0];
}
