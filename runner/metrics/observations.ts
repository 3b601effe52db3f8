// What the diagnosis keeps of a run's batches. Users, sessions and probe samples it reads from the fold.
import { SeriesMap } from './series-map.ts';
import type { Batch, RunEvent, RunRecord, Series } from '../core/events.ts';
import { Times } from './times.ts';

/** Past this many, slices become twice as long. */
const MAX_SLICES = 256;
/** Of each role. Those that appear later are not followed. */
export const MAX_WAITS = 50;

/** Steps tell what people feel. The steps of background scenarios, and then calls, stand in for them. */
export const ROLES = ['step', 'background', 'call', 'request'] as const;
export type Role = (typeof ROLES)[number];

/** Something that users wait for. Each is only ever compared with itself, so a changing mix is no slowdown. */
export interface Wait {
  role: Role;
  name: string;
  scenario: string;
  /** By slice. */
  times: (Times | undefined)[];
  /** By slice: how much of a step's time passed with no call outstanding. */
  pageMs: number[];
}

export type Counted = 'arrivals' | 'methods' | 'calls' | 'updates';

/** An update is a data message other than the documents that a subscription begins with. */
const COUNTED = new Map<string, [Counted, number][]>([
  ['visit.started', [['arrivals', 1]]],
  ['visit.dropped', [['arrivals', 1]]],
  [
    'ddp.method.calls',
    [
      ['methods', 1],
      ['calls', 1],
    ],
  ],
  ['ddp.subscription.calls', [['calls', 1]]],
  ['http.calls', [['calls', 1]]],
  ['ddp.collection.messages', [['updates', 1]]],
  ['ddp.subscription.documents', [['updates', -1]]],
]);

export class Observations {
  /** A power of two. */
  sliceSeconds = 1;
  /** By second. */
  readonly counts: Record<Counted, number[]> = { arrivals: [], methods: [], calls: [], updates: [] };
  hasUnfollowed = false;
  private readonly byRole = new Map(ROLES.map((role) => [role, new Map<string, Wait>()]));
  private readonly background: Set<string | undefined>;
  private readonly known = new SeriesMap((series) => this.waitOf(series) ?? null);

  constructor({ plan }: RunRecord) {
    this.background = new Set(plan.scenarios.flatMap(({ name, background }) => (background ? name : [])));
  }

  waits(role: Role): Wait[] {
    return [...(this.byRole.get(role)?.values() ?? [])];
  }

  add(event: RunEvent): void {
    if (event.type !== 'batch') return;
    while (event.second >= MAX_SLICES * this.sliceSeconds) this.halve();
    this.count(event);
    const slice = Math.floor(event.second / this.sliceSeconds);
    for (const [series, data] of event.timings) {
      const wait = this.known.at(series);
      if (!wait) continue;
      if (series.metric === 'step.page') wait.pageMs[slice] = (wait.pageMs[slice] ?? 0) + data.sum;
      else (wait.times[slice] ??= new Times()).add(data);
    }
  }

  private count({ second, counts }: Batch): void {
    for (const [{ metric }, amount] of counts) {
      for (const [counted, sign] of COUNTED.get(metric) ?? []) {
        const bySecond = this.counts[counted];
        while (bySecond.length <= second) bySecond.push(0);
        bySecond[second] = (bySecond[second] ?? 0) + sign * amount;
      }
    }
  }

  private roleOf({ metric, scenario }: Series): Role | undefined {
    if (metric === 'step' || metric === 'step.page')
      return this.background.has(scenario) ? 'background' : 'step';
    if (metric === 'ddp.method' || metric === 'ddp.subscription') return 'call';
    return metric === 'http' ? 'request' : undefined;
  }

  private waitOf(series: Series): Wait | undefined {
    const role = this.roleOf(series);
    const waits = role && this.byRole.get(role);
    if (!role || !waits) return undefined;
    const { metric, name = '', scenario = '' } = series;
    const key = JSON.stringify([role === 'call' && metric, name, scenario]);
    if (!waits.has(key)) {
      if (waits.size < MAX_WAITS) waits.set(key, { role, name, scenario, times: [], pageMs: [] });
      else this.hasUnfollowed ||= role !== 'request';
    }
    return waits.get(key);
  }

  private halve(): void {
    this.sliceSeconds *= 2;
    const pairs = <Value>(all: Value[]): Value[][] =>
      Array.from({ length: Math.ceil(all.length / 2) }, (_, at) => all.slice(2 * at, 2 * at + 2));
    for (const wait of ROLES.flatMap((role) => this.waits(role))) {
      wait.times = pairs(wait.times).map((pair) => (pair.some(Boolean) ? Times.of(pair) : undefined));
      wait.pageMs = pairs(wait.pageMs).map(([first = 0, second = 0]) => first + second);
    }
  }
}
