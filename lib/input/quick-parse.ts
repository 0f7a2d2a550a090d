import * as z from 'zod';

// Compiling costs milliseconds, which a process that decides once and goes to sleep would never win back.
const WORTH_COMPILING_AFTER = 50;

const seen = new WeakMap<z.ZodType, { uses: number; compiled?: z.ZodType }>();

/** `schema.safeParse`, with no code generated for a schema that is rarely used, and all of it for the others. */
export function quickParse<T>(schema: z.ZodType<T>, value: unknown): z.ZodSafeParseResult<T> {
  const entry = seen.get(schema) ?? { uses: 0 };
  if (entry.uses === 0) seen.set(schema, entry);
  if (++entry.uses <= WORTH_COMPILING_AFTER) return schema.safeParse(value, { jitless: true });
  // Schemas that a start does not need are lazy, and the compiler does not look inside those.
  entry.compiled ??= z.compile(schema instanceof z.ZodLazy ? (schema.unwrap() as z.ZodType) : schema);
  return (entry.compiled as z.ZodType<T>).safeParse(value);
}
