import type { Decision, Outcome } from './decision.ts';

export interface ReasonEntry {
  outcome: Outcome;
  meaning: string;
  /** A redelivery may succeed, so the HTTP answer is 503. */
  passing?: true;
}

/** The reasons that the pipeline itself can give for any function. */
export const COMMON_REASONS = {
  'nothing-to-do': { outcome: 'skipped', meaning: 'There was no candidate to look at.' },
  'not-found': { outcome: 'skipped', meaning: 'The named object does not exist.' },
  'not-installed': { outcome: 'skipped', meaning: 'The cluster does not serve the kind, as without ARC.' },
  'other-cluster': { outcome: 'skipped', meaning: 'The log entry is about a cluster other than `gke`.' },
  ignored: { outcome: 'skipped', meaning: 'The object is annotated `runner-medic.dev/ignore: "true"`.' },
  'namespace-not-allowed': { outcome: 'skipped', meaning: 'The namespace is not in `namespaces`.' },
  'out-of-time': { outcome: 'waiting', meaning: 'The pass ran out of time; the next sweep goes on.' },
  'gke-busy': { outcome: 'waiting', meaning: 'GKE is running another operation on the cluster.' },
  'gitlab-not-retryable': {
    outcome: 'skipped',
    meaning: 'GitLab says that the job cannot be retried, as when it has been.',
  },
  'already-claimed': {
    outcome: 'waiting',
    meaning: 'Another replica has begun the same action within the last minute.',
  },
  'just-done': {
    outcome: 'waiting',
    meaning: "In a burst, another pod's event has just had the change made.",
  },
  'room-promised': {
    outcome: 'waiting',
    meaning: "A quota's room has gone to actions that do not show in it yet.",
  },
  paused: { outcome: 'blocked', meaning: 'The pause ConfigMap exists.' },
  'budget-exhausted': {
    outcome: 'blocked',
    meaning: 'The budget of this scale set, pool or project is spent.',
  },
  'not-helping': {
    outcome: 'blocked',
    meaning: 'The remedy has failed ten times in a row, and rests for a while.',
  },
  'state-unavailable': {
    outcome: 'blocked',
    meaning: '`stateNamespace` is missing, or a state Lease is corrupt or of a newer format.',
  },
  'not-in-dump': { outcome: 'blocked', meaning: '`plan` needs something that the dump lacks.' },
  'gke-quota-exceeded': { outcome: 'blocked', meaning: 'A Compute Engine quota stops the pool growing.' },
  'gke-stockout': { outcome: 'blocked', meaning: 'A zone has no machines of the type left.' },
  'gke-permission-denied': {
    outcome: 'blocked',
    meaning: 'Google refused the credential, or there is none.',
  },
  'gke-autopilot': {
    outcome: 'blocked',
    meaning: 'The cluster is Autopilot, whose pools cannot be resized.',
  },
  'gke-not-found': { outcome: 'blocked', meaning: 'GKE knows no such cluster, pool or instance group.' },
  'gke-refused': {
    outcome: 'blocked',
    meaning: 'GKE refused or failed for another reason, which is quoted.',
  },
  'gitlab-permission-denied': { outcome: 'blocked', meaning: 'GitLab refused the token, or there is none.' },
  'gitlab-not-found': { outcome: 'blocked', meaning: 'GitLab shows the token no such project or job.' },
  'gitlab-refused': {
    outcome: 'blocked',
    meaning: 'GitLab redirected, refused a request as invalid, or has an untrusted certificate.',
  },
  'permission-denied': { outcome: 'failed', meaning: 'Kubernetes forbade a request.' },
  'request-refused': { outcome: 'failed', meaning: 'Kubernetes rejected a request as invalid.' },
  'unreadable-object': { outcome: 'failed', meaning: 'An API answered with an object of unknown shape.' },
  'internal-error': { outcome: 'failed', meaning: 'A bug in runner-medic. The log has the stack.' },
  'cluster-unavailable': {
    outcome: 'failed',
    passing: true,
    meaning: 'No cluster is configured, or it is unreachable, overloaded or rejects the credential.',
  },
  'gke-unavailable': { outcome: 'failed', passing: true, meaning: 'Google is unreachable or overloaded.' },
  'gitlab-unavailable': {
    outcome: 'failed',
    passing: true,
    meaning: 'GitLab is unreachable or failing, or limits our rate.',
  },
  'too-slow': {
    outcome: 'failed',
    passing: true,
    meaning: "Slow answers used up an event's time before anything was done.",
  },
  conflict: { outcome: 'failed', passing: true, meaning: 'The object changed under every attempt.' },
} as const satisfies Record<string, ReasonEntry>;

export type CommonReason = keyof typeof COMMON_REASONS;

function entryFor(reason: string): ReasonEntry | undefined {
  return (COMMON_REASONS as Record<string, ReasonEntry>)[reason];
}

export function isPassing({ reason }: Decision): boolean {
  return entryFor(reason)?.passing ?? false;
}

/** Whether a command that made this decision exits with 1. Having no permission is a failure in any API. */
export function isFailure({ outcome, reason }: Decision): boolean {
  return outcome === 'failed' || reason.endsWith('permission-denied');
}
