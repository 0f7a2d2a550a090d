import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import { parseData } from '../events/envelope.ts';
import { id } from '../gitlab/objects.ts';
import { text } from '../kube/objects/fields.ts';
import { MINUTE, SECOND } from '../time.ts';
import { isSameSecret, type Sender } from './sender.ts';

const SIGNING_PREFIX = 'whsec_';
// The usual tolerance of Standard Webhooks, which keeps a captured request from being replayed.
const CLOCK_TOLERANCE = 5 * MINUTE;

const jobHook = z.lazy(() =>
  z.object({
    project_id: id,
    build_id: id,

    environment: z.object({ name: text }).nullish(),
  }),
);

export const gitLab: Sender = {
  name: 'GitLab',
  secretVariable: 'GITLAB_WEBHOOK_SECRET',
  eventType: 'dev.runner-medic.webhook.gitlab',
  headers: ['x-gitlab-event', 'x-gitlab-token'],
  idHeader: 'x-gitlab-event-uuid',

  isAuthentic: (headers, body, secret) =>
    isSameSecret(headers['x-gitlab-token'], secret) || isSigned(headers, body, secret),

  decode(_, payload) {
    if (payload.object_kind !== 'build' || payload.build_status !== 'failed') return undefined;
    const {
      project_id: project,
      build_id: id,

      environment,
    } = parseData(jobHook, payload);
    return {
      kind: 'gitlab-job-failed',
      job: { project: String(project), id },
      environment: environment && environment.name,
    };
  },
};

function isSigned(headers: IncomingHttpHeaders, body: Buffer, secret: string): boolean {
  const { 'webhook-id': id, 'webhook-timestamp': time, 'webhook-signature': signatures } = headers;
  if (typeof id !== 'string' || typeof time !== 'string' || typeof signatures !== 'string') return false;
  const key = secret.startsWith(SIGNING_PREFIX)
    ? Buffer.from(secret.slice(SIGNING_PREFIX.length), 'base64')
    : Buffer.from(secret);
  const expected = `v1,${createHmac('sha256', key).update(`${id}.${time}.`).update(body).digest('base64')}`;
  const isFresh = Math.abs(Number(time) * SECOND - Date.now()) <= CLOCK_TOLERANCE;
  return (
    key.length > 0 && isFresh && signatures.split(' ').some((signature) => isSameSecret(signature, expected))
  );
}
