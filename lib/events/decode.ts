import * as z from 'zod';
import type { GkeConfig } from '../config/schema.ts';
import { BadRequest } from '../errors.ts';
import { isRecord } from '../input/json.ts';
import { decodeLogEntry } from './cloud-logging.ts';
import { decodeBase64Json, type Envelope, parseData } from './envelope.ts';
import { decodeApiServerEvent } from './knative.ts';
import { decodeOwn } from './own.ts';
import type { Decoded } from './signal.ts';

const pubSubEnvelope = z.object({ message: z.object({ data: z.string() }) });

export function decode({ type, data }: Pick<Envelope, 'type' | 'data'>, gke: GkeConfig | undefined): Decoded {
  switch (type) {
    case 'dev.knative.sources.ping':
      return { hint: { kind: 'sweep' } };
    case 'google.cloud.audit.log.v1.written':
      return decodeLogEntry(data, gke);
    case 'google.cloud.pubsub.topic.v1.messagePublished':
      return decodePubSub(data, gke);
    default:
      return { hint: decodeOwn(type, data) ?? decodeApiServerEvent(type, data) };
  }
}

function decodePubSub(data: unknown, gke: GkeConfig | undefined): Decoded {
  try {
    const content = decodeBase64Json(parseData(pubSubEnvelope, data).message.data);
    if (!isRecord(content)) return { unreadable: 'The message is not a JSON object.' };
    return typeof content.type === 'string'
      ? { hint: decodeOwn(content.type, content.data) }
      : decodeLogEntry(content, gke);
  } catch (error) {
    // Pub/Sub would redeliver a 400 for a day.
    if (error instanceof BadRequest) return { unreadable: error.message };
    throw error;
  }
}
