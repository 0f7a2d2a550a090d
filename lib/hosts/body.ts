import type { IncomingMessage } from 'node:http';
import { BadRequest } from '../errors.ts';

const MAX_BYTES = 2 * 1024 * 1024;

/** The Functions Framework has read and inflated the body already, if it had a content type. */
export type Request = IncomingMessage & { rawBody?: Buffer };

export async function readBody(request: Request): Promise<Buffer> {
  const { rawBody, headers } = request;
  if ((rawBody?.length ?? Number(headers['content-length'])) > MAX_BYTES) throw tooLarge();
  if (rawBody) return rawBody;
  if ((headers['content-encoding'] ?? 'identity') !== 'identity') {
    throw new BadRequest('A compressed body is not accepted. Send it without Content-Encoding.');
  }

  const chunks: Buffer[] = [];
  let size = 0;
  // The socket must outlive a refusal, to carry the answer.
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function tooLarge(): BadRequest {
  return new BadRequest('The body is too large: the limit is 2 MiB.', 413);
}
