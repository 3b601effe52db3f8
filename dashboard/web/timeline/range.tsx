// The chosen range, to type and to read.
import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { EXACT_SECONDS } from '../../../runner/metrics/rollup.ts';
import type { Range } from '../../../runner/core/view.ts';
import { formatCount, plural } from '../../../runner/core/format.ts';
import { parseDuration } from '../../../runner/core/duration.ts';
import { formatSecond } from '../charts/scale.ts';
import { chooseRange, useUrlState } from '../data/hooks.ts';
import { useRun } from '../data/shown.ts';
import { type Fields, Refusal, refusalText, submittedFields } from '../parts/form.tsx';
import { formatRange } from '../parts/words.ts';

function rangeOf(field: Fields, endSecond: number): Range {
  const from = Math.floor(parseDuration(field('from') || 0, 'From') / 1000);
  const to = field('to') ? Math.ceil(parseDuration(field('to'), 'To') / 1000) : endSecond;
  if (from >= Math.min(to, endSecond))
    throw new Error(`A range begins before it ends, and before ${formatSecond(endSecond)}.`);
  return { from, to };
}

export function RangeForm({
  range,
  endSecond,
}: {
  range: Range | undefined;
  endSecond: number;
}): JSX.Element {
  const [typed, setTyped] = useState<Partial<Record<keyof Range, string>>>({});
  const [refusal, setRefusal] = useState<string>();
  const forget = (): void => {
    setTyped({});
    setRefusal(undefined);
  };
  // The URL's range changes only when the reader chooses one, while `range` may grow with the run.
  const place = useUrlState();
  useLayoutEffect(forget, [place.get('from'), place.get('to')]);

  function submit(event: Event): void {
    const field = submittedFields(event);
    try {
      chooseRange(rangeOf(field, endSecond));
      forget();
    } catch (error) {
      setRefusal(refusalText(error));
    }
  }
  const input = (name: keyof Range, placeholder: string): JSX.Element => (
    <input
      name={name}
      placeholder={placeholder}
      autocapitalize="off"
      value={typed[name] ?? (range ? formatSecond(range[name]) : '')}
      // Even before a key is pressed, an update must not replace the text that is selected.
      onFocus={({ currentTarget }) => setTyped({ ...typed, [name]: currentTarget.value })}
      onInput={({ currentTarget }) => {
        setTyped({ ...typed, [name]: currentTarget.value });
        setRefusal(undefined);
      }}
    />
  );
  return (
    <form
      class={`form range ${range ? 'chosen' : ''}`}
      aria-label="Range"
      autocomplete="off"
      onSubmit={submit}
    >
      <label>From {input('from', 'start')}</label>
      <label>to {input('to', 'end')}</label>
      <button class="button">Show</button>
      {refusal && <Refusal text={refusal} />}
    </form>
  );
}

/** For the bar, since the range holds for the whole page. */
export function ChosenRange({ range }: { range: Range }): JSX.Element {
  function leave({ currentTarget }: { currentTarget: HTMLElement }): void {
    // The button goes away, and the keyboard would lose its place.
    currentTarget.closest<HTMLElement>('.bar')?.focus({ preventScroll: true });
    chooseRange(undefined);
  }
  return (
    <p class="chosen-range">
      <span class="scope ranged">{formatRange(range)}</span>
      <button type="button" class="button" onClick={leave}>
        Whole run
      </button>
    </p>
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
