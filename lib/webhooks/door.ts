import type { IncomingHttpHeaders } from 'node:http';
import { readSecret } from '../config/secrets.ts';
import { BadRequest } from '../errors.ts';
import type { Arrival } from '../events/signal.ts';
import { isRecord, parseSentJson } from '../input/json.ts';
import { traceOf } from '../report/trace.ts';
import { gitHub } from './github.ts';
import { gitLab } from './gitlab.ts';
import type { Sender } from './sender.ts';

const SENDERS = [gitLab, gitHub];

export function senderOf(headers: IncomingHttpHeaders): Sender | undefined {
  return SENDERS.find((known) => known.headers.some((name) => name in headers));
}

/** Where webhooks become events. Nothing of a payload is read before its sender is verified. */
export class WebhookDoor {
  readonly #secrets: Map<Sender, string | undefined>;

  constructor(env: NodeJS.ProcessEnv) {
    this.#secrets = new Map(SENDERS.map((sender) => [sender, readSecret(env, sender.secretVariable)]));
  }

  /** `undefined` when the request is no webhook. */
  async admit(headers: IncomingHttpHeaders, readBody: () => Promise<Buffer>): Promise<Arrival | undefined> {
    const sender = senderOf(headers);
    if (!sender) return undefined;
    const secret = this.#secrets.get(sender);
    if (!secret)
      throw new BadRequest(
        `${sender.name}'s webhooks are refused until ${sender.secretVariable} is set.`,
        401,
      );
    const body = await readBody();
    if (!sender.isAuthentic(headers, body, secret)) {
      throw new BadRequest(
        `The webhook's secret is not ${sender.secretVariable}, or its signature is missing, wrong or stale.`,
        401,
      );
    }

    return {
      id: String(headers[sender.idHeader] ?? ''),
      type: sender.eventType,
      trace: traceOf(headers),
      hint: sender.decode(headers, payloadOf(body.toString())),
    };
  }
}

/** GitHub's default content type is a form, with the JSON in one field. */
function payloadOf(body: string): Record<string, unknown> {
  const payload = parseSentJson(
    body.startsWith('payload=') ? (new URLSearchParams(body).get('payload') ?? '') : body,
  );
  if (!isRecord(payload)) throw new BadRequest("The webhook's body is not a JSON object.");
  return payload;
}
