// The sections below the first screen. One with nothing to show is left out.
import { sumOf } from '../../../runner/core/numbers.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { Crowd } from '../crowd/crowd.tsx';
import { Funnel } from '../crowd/funnel.tsx';
import type { Shown } from '../data/shown.ts';
import { ComparisonTable } from '../details/comparison.tsx';
import { Findings, hasDetails } from '../details/diagnosis.tsx';
import { Disruptions } from '../details/disruptions.tsx';
import { FailedCallTables } from '../details/failed-calls.tsx';
import { Generator, Machines } from '../details/machines.tsx';
import { Metrics } from '../details/metrics.tsx';
import { Deliveries, Groups } from '../details/multiplayer.tsx';
import { PageErrors, Video, Vitals } from '../details/page.tsx';
import { Protocols, reportsOf } from '../details/protocols.tsx';
import { Scenarios } from '../details/scenarios.tsx';
import { CpuProfiles, Probes } from '../details/servers.tsx';
import { Steps } from '../details/steps.tsx';
import { Audit, AuditFaults } from '../evidence/audit.tsx';
import { Errors } from '../evidence/errors.tsx';
import { Visits } from '../evidence/visits.tsx';
import type { Section } from '../parts/shell.tsx';
import {
  backgroundPanels,
  callPanels,
  generatorPanels,
  groupPanels,
  serverPanels,
  workPanels,
} from '../timeline/panels.ts';
import { Charts } from '../timeline/timeline.tsx';

const countOf = (faults: { count: number }[] = []): number => sumOf(faults, ({ count }) => count);
const hasAny = (...records: object[]): boolean => records.some((record) => Object.keys(record).length > 0);

/** What decides the verdict. */
function outcomeSections(
  { summary, warmup, audits }: RunView,
  shown: Shown,
): (Section | false | undefined)[] {
  return [
    summary.visits.started > 0 && hasDetails(summary.diagnosis) && { name: 'Causes', content: <Findings /> },
    summary.comparison && {
      name: 'Comparison',
      content: <ComparisonTable comparison={summary.comparison} />,
    },
    hasAny(summary.errors, warmup.errors) && {
      name: 'Failures',
      faults: countOf(shown.errors) + (shown.range ? 0 : countOf(warmup.errors)),
      content: <Errors />,
    },
    hasAny(audits, summary.audit ?? {}) && {
      name: 'Answers',
      faults: sumOf(Object.values(summary.audit ?? {}), ({ lost, duplicated }) => lost + duplicated),
      content: [<Audit />, <AuditFaults />],
    },
    summary.disruptions && { name: 'Disruptions', content: <Disruptions /> },
  ];
}

/** What the users did and saw. */
function userSections(view: RunView, shown: Shown): (Section | false | undefined)[] {
  const { summary, warmup } = view;
  const steps = Object.values(summary.scenarios).map((scenario) => scenario.steps);
  return [
    hasAny(...steps, shown.steps, ...view.funnels.map(([, rows]) => rows)) && {
      name: 'Steps',
      content: [
        <Steps />,
        <Charts label="Cursor of the background" panelsOf={backgroundPanels} />,
        <Funnel />,
      ],
    },
    (summary.deliveries ?? summary.groups) && {
      name: 'Groups',
      faults: sumOf(Object.values(summary.deliveries ?? {}), ({ missed }) => missed),
      content: [<Deliveries />, <Groups />, <Charts label="Cursor of the groups" panelsOf={groupPanels} />],
    },
    hasAny(reportsOf(summary), reportsOf(shown), summary.failedCalls ?? [], warmup.failedCalls) && {
      name: 'Calls',
      faults: countOf(summary.failedCalls),
      content: [
        <FailedCallTables />,
        <Protocols />,
        <Charts label="Cursor of the calls" panelsOf={callPanels} />,
      ],
    },
    summary.visits.started + summary.visits.dropped > 0 && {
      name: 'Crowd',
      content: [<Scenarios />, <Charts label="Cursor of the crowd" panelsOf={workPanels} />, <Crowd />],
    },
    hasAny(view.visits) && { name: 'Visits', content: <Visits /> },
    hasAny(summary.vitals, summary.video ?? {}, summary.pageErrors) && {
      name: 'Pages',
      content: [<PageErrors />, <Vitals />, <Video />],
    },
    hasAny(summary.metrics.counts, summary.metrics.times) && { name: 'Metrics', content: <Metrics /> },
  ];
}

function machineSections({ summary }: RunView): (Section | false)[] {
  return [
    hasAny(summary.probes) && {
      name: 'Servers',
      content: [
        <Probes />,
        <Charts label="Cursor of the servers" panelsOf={serverPanels} />,
        <CpuProfiles />,
      ],
    },
    (summary.generator.cpu.mean !== null || !!summary.machines) && {
      name: 'Generator',
      content: [
        <Generator />,
        <Machines />,
        <Charts label="Cursor of the generator" panelsOf={generatorPanels} />,
      ],
    },
  ];
}

export function sectionsOf(view: RunView, shown: Shown): (Section | false | undefined)[] {
  return [...outcomeSections(view, shown), ...userSections(view, shown), ...machineSections(view)];
}
