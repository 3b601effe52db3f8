import type { JSX } from 'preact';
import type { StepSummary, Timing } from '../../../runner/model/summary.ts';
import { formatCount, formatMs, plural } from '../../../runner/outputs/format.ts';
import { countColumn, Facts, formatFlow, Table, timingColumns } from '../parts.tsx';

type Call = StepSummary['calls'][number];

const KINDS: Record<Call['kind'], string> = { method: 'method', subscription: 'subscription', http: 'HTTP' };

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

export function StepDetail({ step }: { step: StepSummary }): JSX.Element {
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
    <div class="step-detail">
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
        columns={[
          { title: 'Kind', text: true, cell: (call) => KINDS[call.kind] },
          countColumn('Each time', (call) => call.count / runs),
          countColumn('In all', (call) => call.count),
        ]}
      />
    </div>
  );
}
