// One visit's steps and calls as bars on a time axis.
import type { JSX } from 'preact';
import type { Span, VisitRecord } from '../../../runner/core/evidence.ts';
import { formatMs, plural } from '../../../runner/core/format.ts';
import { callKindWithNoun, NAMED_CALL_KINDS } from '../../../runner/metrics/registry.ts';
import { along, formatRoundMs, valueScale } from '../charts/scale.ts';
import { Icon } from '../parts/icon.tsx';

/** What a row of this kind is called. A kind that has its protocol's name is written as that is. */
export function spanLabel(kind: Span['kind']): string {
  const protocol = callKindWithNoun(kind)?.protocol;
  return protocol?.name === kind ? protocol.title : kind;
}

/** The kinds of call that are listed by name take turns at two colours. */
function spanClass(kind: Span['kind']): string {
  const index = NAMED_CALL_KINDS.findIndex(({ noun }) => noun === kind);
  return index < 0 ? `span-${kind}` : `span-call-${index % 2}`;
}

export function Waterfall({
  visit: { id, spans, durationMs, omittedSpans },
}: {
  visit: VisitRecord;
}): JSX.Element {
  if (spans.length === 0) return <p class="note">This visit began no step and made no call.</p>;
  const round = valueScale(0, Math.max(1, durationMs, ...spans.map(({ toMs }) => toMs)), formatRoundMs, 6);
  // A step comes before the calls that it made.
  const ordered = spans.toSorted(
    (a, b) => a.fromMs - b.fromMs || Number(b.kind === 'step') - Number(a.kind === 'step') || b.toMs - a.toMs,
  );
  return (
    <div class="waterfall" tabIndex={0}>
      <table aria-label={`Waterfall of visit ${id}`}>
        <thead>
          <tr>
            <th scope="col">What</th>
            <th scope="col" class="number">
              Start
            </th>
            <th scope="col" class="number">
              Took
            </th>
            <td aria-hidden="true">
              <div class="axis note">
                {round.ticks.map((tick) => (
                  <span key={tick} style={{ left: along(round, tick) }}>
                    {round.format(tick)}
                  </span>
                ))}
              </div>
            </td>
          </tr>
        </thead>
        <tbody>
          {ordered.map(({ kind, name, fromMs, toMs, failed }, index) => (
            <tr key={index} class={spanClass(kind)}>
              <th scope="row" title={name}>
                {failed && <Icon tone="bad" label="failed" />}{' '}
                {kind !== 'step' && <span class="note">{spanLabel(kind)}</span>} {kind !== 'think' && name}
              </th>
              <td class="number note">{formatMs(fromMs)}</td>
              <td class="number">{formatMs(toMs - fromMs)}</td>
              <td aria-hidden="true">
                <div class="lane">
                  <i
                    class={failed ? 'failed' : ''}
                    style={{ left: along(round, fromMs), width: along(round, toMs - fromMs) }}
                  />
                </div>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {omittedSpans > 0 && (
        <p class="note">{plural(omittedSpans, 'row')} from the middle of the visit are left out.</p>
      )}
    </div>
  );
}
