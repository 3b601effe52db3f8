import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { StepSummary, Timing } from '../../../runner/core/summary.ts';
import { formatCount, formatMs, plural } from '../../../runner/core/format.ts';
import { Distribution } from '../charts/distribution.tsx';
import { useTotals } from '../data/shown.ts';
import { KINDS } from '../evidence/waterfall.tsx';
import { Facts } from '../parts/card.tsx';
import { numberColumn, Table, timingColumns } from '../parts/table.tsx';
import { formatFlow } from '../parts/words.ts';

type Call = StepSummary['calls'][number];

const METRICS: Record<Call['kind'], string> = {
  method: 'ddp.method',
  subscription: 'ddp.subscription',
  http: 'http',
};

/** Of the means, since they add up to the response and percentiles do not. */
function Split({ server, page }: StepSummary): JSX.Element | null {
  if (server.mean === null || page.mean === null) return null;
  return (
    <div class="split">
      <p>
        <span>
          Waiting for the server <strong>{formatMs(server.mean)}</strong>
        </span>
        <span>
          In the page <strong>{formatMs(page.mean)}</strong>
        </span>
      </p>
      <div aria-hidden="true">
        <span style={{ flexGrow: server.mean }} />
        <span style={{ flexGrow: page.mean }} />
      </div>
    </div>
  );
}

export function StepDetail({
  step,
  name,
  scenario,
}: {
  step: StepSummary;
  name: string;
  scenario?: string;
}): JSX.Element {
  const { value: totals, error } = useTotals();
  const histogram = useMemo(() => totals?.histogram('step', { name, scenario }), [totals, name, scenario]);
  const timingOf = (call: Call): Timing | undefined =>
    totals?.timing(METRICS[call.kind], { name: call.name, step: name, scenario });
  const runs = Math.max(1, step.passed + step.failed + step.interrupted);
  const facts: [string, string][] = [
    [
      "On the driver's clock",
      `${formatCount(step.driverClock)} of ${plural(step.response.count, 'response')}`,
    ],
  ];
  if (step.interrupted > 0) facts.push(['Interrupted', formatCount(step.interrupted)]);
  if (step.ddp) {
    facts.push(
      ['DDP sent each time', formatFlow(step.ddp.sent, runs)],
      ['DDP received each time', formatFlow(step.ddp.received, runs)],
    );
  }
  return (
    <>
      {histogram?.count ? (
        <Distribution histogram={histogram} />
      ) : (
        <p class="figure empty">{error ?? 'Loading…'}</p>
      )}
      <Split {...step} />
      <Facts facts={facts} />
      <Table
        label="Parts of the response"
        heading="Time"
        rows={Object.entries({ Server: step.server, Page: step.page, Wall: step.wall })}
        columns={timingColumns((timing: Timing) => timing)}
      />
      <Table<Call>
        label="Calls"
        heading="Call"
        rows={step.calls.map((call) => [call.name, call])}
        keyOf={(call) => call.kind + call.name}
        head={(call) => (
          <>
            <span class="note">{KINDS[call.kind]}</span> {call.name}
          </>
        )}
        columns={[
          numberColumn('Each time', (call) => call.count / runs),
          numberColumn('In all', (call) => call.count),
          ...(['p50', 'p95'] as const).map((key) =>
            numberColumn(key, (call: Call) => timingOf(call)?.[key] ?? null, formatMs),
          ),
        ]}
      />
    </>
  );
}
