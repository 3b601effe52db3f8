// The chosen range, to type and to read.
import type { JSX } from 'preact';
import { EXACT_SECONDS } from '../../../runner/metrics/rollup.ts';
import type { Range } from '../../../runner/core/view.ts';
import { formatCount, plural } from '../../../runner/core/format.ts';
import { parseDuration } from '../../../runner/core/duration.ts';
import { formatSecond } from '../charts/scale.ts';
import { chooseRange } from '../data/hooks.ts';
import { useRun } from '../data/shown.ts';
import { Form } from '../parts/form.tsx';
import { formatRange } from '../parts/words.ts';

export function RangeForm({
  range,
  endSecond,
}: {
  range: Range | undefined;
  endSecond: number;
}): JSX.Element {
  function submit(field: (name: string) => string): void {
    const from = Math.floor(parseDuration(field('from') || 0, 'From') / 1000);
    const to = field('to') ? Math.ceil(parseDuration(field('to'), 'To') / 1000) : endSecond;
    if (from >= Math.min(to, endSecond))
      throw new Error(`A range begins before it ends, and before ${formatSecond(endSecond)}.`);
    chooseRange({ from, to });
  }
  return (
    // A new form for each range, so that an update of the run never overwrites what is being typed.
    <Form
      key={range && formatRange(range)}
      label="Range"
      class={`range ${range ? 'chosen' : ''}`}
      onSubmit={submit}
    >
      <label>
        From{' '}
        <input name="from" size={6} placeholder="start" defaultValue={range && formatSecond(range.from)} />
      </label>
      <label>
        to <input name="to" size={6} placeholder="end" defaultValue={range && formatSecond(range.to)} />
      </label>
      <button class="button">Show</button>
      {range && (
        <button type="button" class="button primary" onClick={() => chooseRange(undefined)}>
          Whole run
        </button>
      )}
    </Form>
  );
}

export function RangeNote(): JSX.Element | null {
  const { view, shown } = useRun();
  const { range, visits, users } = shown;
  if (!range) return null;
  return (
    <p class="range-note" data-testid="range">
      <strong>{formatRange(range)}:</strong> {plural(visits.started, 'visit')} started,{' '}
      {formatCount(visits.passed)} passed and {formatCount(visits.failed)} failed, with up to{' '}
      {plural(users.peak, 'user')}.{' '}
      <span class="note">
        The tables hold what ended in this time{view.warmupMs > 0 && ', visits of the warm-up included'}.
        {view.snapSeconds > 1 && ` Ranges snap to ${formatSecond(view.snapSeconds)}.`}
        {view.snapSeconds > EXACT_SECONDS && ' Their percentiles are within 2.5%.'}
      </span>
    </p>
  );
}
