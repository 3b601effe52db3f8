// What `record --verify` prints.
import { plural } from '../core/format.ts';
import { stripControls, table, type Paint } from '../outputs/text.ts';
import type { FidelityRow } from './fidelity.ts';
import type { Fidelity } from './verify.ts';

/** Formats a number with up to three significant digits, or as a whole number. */
function amount(value: number): string {
  const maximumFractionDigits = Number(value < 10) + Number(value < 100);
  return value.toLocaleString('en-US', { maximumFractionDigits });
}

function row({ kind, name, browsers, replays, verdict }: FidelityRow): string[] {
  const change =
    browsers > 0 && replays !== browsers ? Math.round(100 * (replays / browsers - 1)) : undefined;
  return [
    kind === 'cpu' ? `CPU of ${name}, ms` : `${kind} ${name}`,
    amount(browsers),
    amount(replays),
    change === undefined ? '' : `${change > 0 ? '+' : ''}${change}%`,
    verdict,
  ];
}

export function renderFidelity({ status, reasons, visits, comparisons }: Fidelity, paint: Paint): string[] {
  const isUnsure = (isCpu: boolean): boolean =>
    comparisons.some(({ kind, verdict }) => verdict === 'unsure' && (kind === 'cpu') === isCpu);
  const notes = [
    isUnsure(false) && 'Where visits vary, "unsure" may be chance. More --verify-visits would tell.',
    isUnsure(true) && 'The server used too little CPU to be compared. More --verify-visits would tell.',
    status !== 'invalid' &&
      !comparisons.some(({ kind }) => kind === 'cpu') &&
      "The server's CPU was not compared. Name its process with --probe.",
  ].filter((note) => note !== false);
  const verdicts = {
    passed: paint(
      'green',
      `✓ The replays match the browsers${notes.length > 0 ? ', as far as could be told' : ''}.`,
    ),
    failed: paint(
      'red',
      '✗ The replays do not match the browsers. If the app or the journey has changed, record again.',
    ),
    invalid: paint('yellow', '? Nothing could be compared.'),
  };
  const header = [`Per visit, of ${plural(visits, 'visit')} each`, 'browsers', 'replays', '', ''];
  return [
    '',
    ...(comparisons.length > 0 ? [...table([header, ...comparisons.map(row)], paint), ''] : []),
    ...notes.map((note) => paint('yellow', `! ${note}`)),
    verdicts[status],
    ...reasons.map((reason) => `  ${stripControls(reason)}`),
  ];
}
