import { qualifiedName } from '../kube/names.ts';
import { type Decision, WHOLE_CLUSTER } from '../pipeline/decision.ts';
import { plainText } from '../text.ts';

/** A row a decision, with its message on the line below, since messages are too long for a column. */
export function formatTable(decisions: Decision[]): string {
  const header = ['FUNCTION', 'TARGET', 'OUTCOME', 'REASON'];
  const rows = decisions.map(({ function: name, target, outcome, reason }) => [
    name,
    target.kind === WHOLE_CLUSTER.kind ? '-' : plainText(`${target.kind} ${qualifiedName(target)}`),
    outcome,
    reason,
  ]);
  const widths = header.map((title, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), title.length),
  );
  const align = (row: string[]): string =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
  return [align(header), ...rows.map((row, index) => `${align(row)}\n    ${decisions[index]?.message}`)].join(
    '\n',
  );
}
