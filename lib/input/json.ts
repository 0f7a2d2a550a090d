import type * as z from 'zod';
import { Fault } from '../errors.ts';
import { formatPath } from '../text.ts';

/** `undefined` for anything that is not JSON. The parser's own message quotes the input, so it is dropped. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The first thing wrong with a value, such as `data.name: is required`. */
export function firstIssue({ issues: [issue] }: z.ZodError, ...prefix: string[]): string {
  const path = formatPath([...prefix, ...(issue?.path ?? [])]);
  return [path, issue?.message].filter(Boolean).join(': ');
}

/** Parses what an API answered. */
export function parseAnswer<T>(schema: z.ZodType<T>, answer: unknown, what: string): T {
  const result = schema.safeParse(answer);
  if (result.success) return result.data;
  throw new Fault('unreadable-object', `Cannot read ${what}: ${firstIssue(result.error)}`);
}
