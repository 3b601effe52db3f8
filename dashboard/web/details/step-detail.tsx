// What a row of the steps' table opens to.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { StepSummary, Timing, Traffic } from '../../../runner/core/summary.ts';
import { formatCount, formatFlow, formatMs, plural } from '../../../runner/core/format.ts';
import { callKindWithNoun } from '../../../runner/metrics/registry.ts';
import { PROTOCOLS } from '../../../runner/protocols/index.ts';
import { Distribution } from '../charts/distribution.tsx';
import { useTotals } from '../data/shown.ts';
import { spanLabel } from '../evidence/waterfall.tsx';
import { Facts } from '../parts/block.tsx';
import { numberColumn, Table, timingColumns } from '../parts/table.tsx';

type StepCall = StepSummary['calls'][number];

/** The response in its parts. It shows means, since they add up to the response and percentiles do not. */
function ResponseSplit({ server, page, network }: StepSummary): JSX.Element | null {
  if (server.mean === null || page.mean === null) return null;
  const networkMs = ((network?.mean ?? 0) * (network?.count ?? 0)) / server.count;
  return (
    <div class="split">
      <p>
        <span>
          Waiting for the server <strong>{formatMs(server.mean)}</strong>
        </span>
        {network && (
          <span>
            On the user's network <strong>{formatMs(networkMs)}</strong>
          </span>
        )}
        <span>
          In the page <strong>{formatMs(page.mean)}</strong>
        </span>
      </p>
      <div aria-hidden="true">
        <span style={{ flexGrow: server.mean }} />
        {network && <span class="network" style={{ flexGrow: networkMs }} />}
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
  const timingOf = (call: StepCall): Timing | undefined =>
    totals?.timing(callKindWithNoun(call.kind)?.name ?? '', { name: call.name, step: name, scenario });
  const runs = Math.max(1, step.passed + step.failed + step.interrupted);
  const facts: [string, string][] = [
    [
      "On the driver's clock",
      `${formatCount(step.driverClock)} of ${plural(step.response.count, 'response')}`,
    ],
  ];
  if (step.interrupted > 0) facts.push(['Interrupted', formatCount(step.interrupted)]);
  for (const { name: protocol, title } of PROTOCOLS) {
    const traffic = (step as object as Record<string, Traffic | undefined>)[protocol];
    if (!traffic) continue;
    facts.push(
      [`${title} sent each time`, formatFlow(traffic.sent, runs)],
      [`${title} received each time`, formatFlow(traffic.received, runs)],
    );
  }
  return (
    <>
      {histogram?.count ? (
        <Distribution histogram={histogram} />
      ) : (
        <p class="figure empty">{error ?? 'Loading…'}</p>
      )}
      <ResponseSplit {...step} />
      <Facts facts={facts} />
      <Table
        label="Parts of the response"
        heading="Time"
        rows={Object.entries({
          Server: step.server,
          ...(step.network && { Network: step.network }),
          Page: step.page,
          Wall: step.wall,
        })}
        columns={timingColumns((timing: Timing) => timing)}
      />
      <Table<StepCall>
        label="Calls"
        heading="Call"
        rows={step.calls.map((call) => [call.name, call])}
        keyOf={(call) => call.kind + call.name}
        head={(call) => (
          <>
            <span class="note">{spanLabel(call.kind)}</span> {call.name}
          </>
        )}
        columns={[
          numberColumn('Each time', (call) => call.count / runs),
          numberColumn('In all', (call) => call.count),
          ...(['p50', 'p95'] as const).map((key) =>
            numberColumn(key, (call: StepCall) => timingOf(call)?.[key] ?? null, formatMs),
          ),
        ]}
      />
    </>
  );
}
