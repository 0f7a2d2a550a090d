import { closest } from 'fastest-levenshtein';

export function nearest(typed: string, valid: readonly string[]): string {
  const word = typed.slice(0, 80).toLowerCase();
  const lowered = valid.map((candidate) => candidate.toLowerCase());
  return valid[lowered.indexOf(closest(word, lowered))] ?? '';
}
