// How long others took to see a write, and how groups fared.
import type { JSX } from 'preact';
import { formatMs } from '../../../runner/core/format.ts';
import type { DeliverySummary } from '../../../runner/core/summary.ts';
import { useRun } from '../data/shown.ts';
import { Block, type Fact, Facts } from '../parts/block.tsx';
import { faultColumn, numberColumn, Table } from '../parts/table.tsx';

function Details({ received, time }: DeliverySummary): JSX.Element {
  return (
    <Facts
      facts={[
        ['Received', received],
        ['Timed', time.count],
        ['Quickest', formatMs(time.min)],
        ['p99', formatMs(time.p99)],
        ['Slowest', formatMs(time.max)],
      ]}
    />
  );
}

export function Deliveries(): JSX.Element | null {
  const { view, shown } = useRun();
  const [{ clockDoubtMs } = { clockDoubtMs: undefined }] = Object.values(view.summary.deliveries ?? {});
  if (!view.summary.deliveries) return null;
  const rows = Object.entries(shown.deliveries ?? {});
  return (
    <Block
      title="Deliveries"
      class="narrow"
      note={
        clockDoubtMs === undefined ? 'until others see it' : `clocks in doubt by ${formatMs(clockDoubtMs)}`
      }
    >
      <Table<DeliverySummary>
        label="Deliveries"
        heading="Delivery"
        rows={rows}
        columns={[
          numberColumn('Sent', ({ sent }) => sent),
          faultColumn('Missed', ({ missed }) => missed),
          numberColumn('p50', ({ time }) => time.p50, formatMs),
          numberColumn('p95', ({ time }) => time.p95, formatMs),
        ]}
        detail={(one) => <Details {...one} />}
      />
      {rows.length === 0 && <p class="empty">None in this range.</p>}
    </Block>
  );
}

export function Groups(): JSX.Element | null {
  const { view, shown } = useRun();
  const whole = view.summary.groups;
  if (!whole) return null;
  const { formed = 0, broken = 0, unfilled = 0, wait } = shown.groups ?? {};
  const facts: Fact[] = [];
  if (whole.formed > 0) facts.push(['Formed', formed], ['Broken', broken]);
  if (whole.unfilled) facts.push(['Users with no group', unfilled]);
  facts.push(['Wait p50', formatMs(wait?.p50 ?? null)], ['Wait p95', formatMs(wait?.p95 ?? null)]);
  return (
    <Block title="Forming and waiting" note="the wait for others is in no step">
      <Facts facts={facts} />
    </Block>
  );
}
