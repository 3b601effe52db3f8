// What must be alike in two runs for a difference between them to be the app's.
import type { RunRecord } from '../../core/events.ts';
import type { MachineInfo } from '../../core/machines.ts';
import type { Load } from '../../core/plan.ts';

/** Each is a text, which is equal where the runs are alike. Baseline files hold them, so none may change its form. */
export type Conditions = Record<string, string>;

/** What a mismatch does. `refusesTimes` refuses the comparison only if anything timed is compared. */
type MismatchEffect = 'refuses' | 'refusesTimes' | 'warns';

const CONDITIONS = new Map<string, [MismatchEffect, words: string]>([
  ['scenarios', ['refuses', 'scenarios']],
  ['load', ['refuses', 'loads']],
  ['mix', ['refuses', "scenarios' weights or kinds"]],
  ['pauses', ['refuses', 'think times or people']],
  ['devices', ['refuses', 'devices or networks']],
  ['disruptions', ['refuses', 'disruptions']],
  ['machine', ['refusesTimes', 'machines']],
  ['length', ['warns', 'lengths']],
  ['warmup', ['warns', 'warm-ups']],
  ['journeys', ['warns', 'journey files']],
  ['data', ['warns', 'data files']],
  ['generator', ['warns', 'workers or --no-fast-path']],
  ['versions', ['warns', 'versions']],
]);

/** The conditions whose values are readable enough to quote in a message. */
const SHOWN = new Set(['scenarios', 'machine', 'warmup', 'versions']);

function shapeOf({ shape, startMs, maxUsers }: Load): unknown {
  const portable = shape.kind === 'replay' ? [shape.sha256, shape.speed, shape.scale] : shape;
  return [portable, startMs, maxUsers];
}

/** The machines' names are left out, since those of rented machines change with every run. */
function describeMachines(machines: MachineInfo[]): string {
  const labels = machines.map((one) =>
    Object.entries(one.labels)
      .map((pair) => pair.join('='))
      .sort()
      .join(' '),
  );
  return [`${machines.length} behind a broker`, ...labels.filter(Boolean).sort()].join(', ');
}

export function conditionsOf({ plan, machine, journeys, versions }: RunRecord): Conditions {
  const scenarios = plan.scenarios.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const each = (
    part: (scenario: (typeof scenarios)[number], load: Load) => unknown,
    ...rest: unknown[]
  ): string => JSON.stringify([...scenarios.map((one) => part(one, plan.loads[one.load] as Load)), ...rest]);
  const own = machine ? `${machine.cores} × ${machine.cpu}, ${machine.platform}` : 'unknown';
  return {
    scenarios: scenarios.map(({ name }) => name).join(', '),
    load: each((_, load) => shapeOf(load), plan.isPaired ?? false),
    mix: each(({ weight, kind }) => [weight, kind]),
    pauses: each(
      ({ people }) => [people.speedSigma, people.patience, people.returning],
      plan.think,
      plan.thinkScale,
      plan.suite?.thinkBetween,
    ),
    devices: each(({ device, network, use }) => [device, network, use.viewport]),
    ...(plan.disruptions && { disruptions: JSON.stringify(plan.disruptions) }),
    machine: plan.machines ? describeMachines(plan.machines) : own,
    length: each((_, { durationMs, visits }) => [durationMs, visits]),
    warmup: `${plan.warmupMs / 1000}s`,
    journeys: each(({ name }) => journeys?.[name]),
    data: JSON.stringify(plan.data.map(({ sha256, mode }) => [sha256, mode])),
    generator: JSON.stringify([plan.workers, plan.fastPath]),
    versions: Object.entries(versions)
      .map((pair) => pair.join(' '))
      .join(', '),
  };
}

/** Sentences about a comparison's runs. A fault refuses the comparison, and a note does not. */
export interface Findings {
  faults: string[];
  notes: string[];
}

/** The ways in which the runs are not alike. Each run's `load` is its description in words. */
export function mismatches(runs: { conditions: Conditions; load: string }[], isTimed: boolean): Findings {
  const findings: Findings = { faults: [], notes: [] };
  for (const [condition, [weight, words]] of CONDITIONS) {
    const values = new Set(runs.map(({ conditions }) => conditions[condition] ?? 'unknown'));
    if (values.size === 1 || (weight === 'refusesTimes' && !isTimed)) continue;
    const isLoad = condition === 'load' || condition === 'length';
    const readable = SHOWN.has(condition) ? values : [];
    const shown = [...(isLoad ? new Set(runs.map(({ load }) => load)) : readable)];
    const detail = shown.length > 1 ? `: ${shown.map((text) => `"${text}"`).join(' and ')}` : '';
    findings[weight === 'warns' ? 'notes' : 'faults'].push(`The runs have different ${words}${detail}.`);
    // The rest is kept by scenario, so it would differ for that reason alone.
    if (condition === 'scenarios') break;
  }
  return findings;
}
