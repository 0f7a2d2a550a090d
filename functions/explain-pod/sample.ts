import { fits, type Tenant, tenantOf } from '../../lib/fit/room.ts';
import { selectsNode } from '../../lib/fit/selectors.ts';
import type { Pod } from '../../lib/kube/objects/pod.ts';
import type { Site } from './survey.ts';

// The pods of more nodes than this cannot be read within a pass.
const MOST_NODES = 500;
const NODES_FOR_EACH = 20;

export function selectedBy(waiting: Pod[], sites: Site[]): Site[] {
  return sites.filter(({ room, whenReady = room }) =>
    waiting.some(({ spec }) => selectsNode(spec, room) || selectsNode(spec, whenReady)),
  );
}

/** Of too many empty sites, the newest that could hold each pod. */
export function sampleOf(waiting: Pod[], sites: Site[]): Site[] {
  if (sites.length <= MOST_NODES) return sites;
  const newestFirst = sites.toSorted(
    (a, b) => b.node.metadata.creationTimestamp - a.node.metadata.creationTimestamp,
  );
  const ofEach = waiting.map(tenantOf).flatMap((tenant) => {
    const found: Site[] = [];
    newestFirst.some((site) => couldHold(site, tenant) && found.push(site) === NODES_FOR_EACH);
    return found;
  });
  return [...new Set(ofEach)];
}

/** A node whose pods were not read looks empty, so it may count against a pod, but never as room for it. */
export function withoutUnread(pod: Pod, sites: Site[], unread: Set<string>): Site[] {
  if (unread.size === 0) return sites;
  const tenant = tenantOf(pod);
  return sites.filter((site) => !unread.has(site.room.name) || !couldHold(site, tenant));
}

function couldHold({ room, whenReady = room }: Site, tenant: Tenant): boolean {
  return fits(tenant, room) || (whenReady !== room && fits(tenant, whenReady));
}
