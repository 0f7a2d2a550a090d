import * as z from 'zod';
import { parseTaintPattern } from '../fit/taints.ts';
import { isLabelKey, isLabelValue, validName } from '../kube/names.ts';
import { integer, text } from '../kube/objects/fields.ts';
import { quote } from '../text.ts';
import { parseDuration } from '../time.ts';

export { flag, quantity } from '../kube/objects/fields.ts';

/** A map of settings that refuses unknown keys. That issue's message lists the valid keys, for the loader. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(shape).join(', ') : undefined),
  });
}

/** Text that `parse` turns into a value. `expected` finishes the sentence "... is not". */
export function parsedText<T>(
  expected: string,
  parse: (value: string) => T | undefined,
): z.ZodPipe<z.ZodString, z.ZodTransform<T, string>> {
  return z.string().transform((value, context) => {
    const parsed = parse(value.trim());
    if (parsed !== undefined) return parsed;
    context.addIssue({ code: 'custom', message: `${quote(value)} is not ${expected}` });
    return z.NEVER;
  });
}

export const duration = parsedText('a duration with a unit, such as 0s, 90s, 10m or 1h30m', parseDuration);

export const taintPattern = parsedText(
  'a taint: write key, key:Effect or key=value:Effect, with NoSchedule, PreferNoSchedule or NoExecute',
  parseTaintPattern,
);

export const labelMap = z.record(
  validName('label key', isLabelKey),
  text.pipe(validName('label value', isLabelValue)),
);

export function wholeNumber(least: number, most: number): z.ZodType<number> {
  return integer.refine(
    (value) => Number.isInteger(value) && value >= least && value <= most,
    `must be a whole number from ${least} to ${most}`,
  );
}

export function nonEmptyList<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item).min(1, 'must list at least one entry');
}
