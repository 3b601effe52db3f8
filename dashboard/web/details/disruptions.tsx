import type { JSX } from 'preact';
import { titleOfDisruption, type DisruptionSummary } from '../../../runner/core/disruptions.ts';
import { formatMs } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Block, Facts } from '../parts/block.tsx';
import { faultColumn, numberColumn, Table } from '../parts/table.tsx';

function Details({ reconnect, notReconnected, brokenCalls }: DisruptionSummary): JSX.Element {
  return (
    <Facts
      facts={[
        ['Reconnected', reconnect.count],
        ['Never reconnected', notReconnected],
        ['Slowest reconnect', formatMs(reconnect.max)],
        ['Broken calls', brokenCalls],
      ]}
    />
  );
}

export function Disruptions(): JSX.Element | null {
  const { finished, summary } = useRun().view;
  const { disruptions } = summary;
  if (!disruptions) return null;
  const recovery = ({ recoveredMs }: DisruptionSummary): JSX.Element | string => {
    if (recoveredMs !== null) return formatMs(recoveredMs);
    return finished ? <span class="fault">never</span> : 'not yet';
  };
  return (
    <Block title="How the app recovered" note={finished ? undefined : 'so far'} whole class="narrow">
      <Table<DisruptionSummary>
        label="Disruptions"
        heading="Disruption"
        rows={disruptions.map((one) => [titleOfDisruption(one), one])}
        keyOf={(one) => disruptions.indexOf(one)}
        columns={[
          { ...numberColumn('Users', ({ users }) => users), minor: true },
          numberColumn('Reconnect p50', ({ reconnect }) => reconnect.p50, formatMs),
          faultColumn('Failed', ({ failedVisits }) => failedVisits),
          { title: 'Recovery', cell: recovery },
        ]}
        detail={(one) => <Details {...one} />}
      />
    </Block>
  );
}
