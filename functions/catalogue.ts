import type { Remediation } from '../lib/pipeline/declaration.ts';
import { deleteStaleRunner } from './delete-stale-runner/index.ts';
import { resizeSpotPool } from './resize-spot-pool/index.ts';
import { untaintNode } from './untaint-node/index.ts';

export const catalogue: Remediation[] = [untaintNode, deleteStaleRunner, resizeSpotPool];
