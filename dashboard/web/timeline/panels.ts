// What the stacked charts of one run show. To add a chart, add a panel here.
import type { Counted, Point, Range, RunView, Sampled, Timed } from '../../../runner/core/view.ts';
import { formatBytes, formatCount, formatMs, formatPercent } from '../../../runner/core/format.ts';
import { GAUGE_METRICS } from '../../../runner/metrics/registry.ts';
import { PROTOCOLS } from '../../../runner/protocols/index.ts';
import type { Protocol } from '../../../runner/protocols/protocol.ts';
import { partOf } from '../../../runner/protocols/summary.ts';
import { COLOURS, lineLook, type Look, pointsLook, quietLook } from '../charts/look.ts';
import { type Format, formatRoundMs } from '../charts/scale.ts';
import type { Choice } from '../parts/inputs.tsx';
import { PERCENTILES } from '../parts/table.tsx';
import { formatAmount } from '../parts/words.ts';
import { countLine, curveLine, type Line, namesOf, type Panel, sampleLine, timeLine } from './lines.ts';

export interface Scene {
  view: RunView;
  buckets: Point[];
  /** The time axis. */
  range: Range;
  /** A switch. All with one label move together. */
  choose<Option extends string>(label: string, options: readonly Option[], first?: Option): Choice<Option>;
}

const PLANNED = quietLook([6, 4]);
const LEVEL_TESTS = /^(avg|min|max|med|p\()/;

/** The thresholds on how high these metrics go. `keeps` picks among them by scenario. */
function limitsOf(
  { view }: Scene,
  metrics: string[],
  keeps: (scenario?: string) => boolean = () => true,
): Panel['limits'] {
  return view.thresholds
    .filter(
      ({ metric, tags, testText }) =>
        metrics.includes(metric) && LEVEL_TESTS.test(testText.trim()) && keeps(tags.scenario),
    )
    .map(({ tags, testText, limit }) => ({
      value: limit,
      text: [tags.name ?? tags.probe, testText].filter(Boolean).join(' '),
    }));
}

/** Of more lines than there are colours, those with the highest peaks are drawn at first. */
function ranked(lines: Line[], lookAt: (index: number) => Look): Line[] {
  const height = ({ peak }: Line): number => peak?.value ?? 0;
  const highest = new Set(lines.toSorted((a, b) => height(b) - height(a)).slice(0, COLOURS));
  return lines
    .toSorted((a, b) => Number(highest.has(b)) - Number(highest.has(a)))
    .map((line, index) => ({ ...line, ...lookAt(index), spare: index >= COLOURS }));
}

function users(scene: Scene): Panel {
  const { view, buckets, range } = scene;
  const lines = [sampleLine(buckets, 'open', 'users', lineLook(0, true))];
  if (view.planned.users.length > 0) lines.push(curveLine(view.planned.users, range, 'planned', PLANNED));
  const others = GAUGE_METRICS.filter(({ gauge }) => gauge !== 'users');
  for (const { gauge, label } of others) {
    const line = sampleLine(buckets, 'open', gauge, {
      colour: '--series-2',
      mark: { kind: 'line', dash: [2, 3] },
    });
    if (line.peak?.value) lines.push({ ...line, name: label });
  }
  return {
    id: 'users',
    title: 'Active users',
    format: formatCount,
    floor: 4,
    lines,
    limits: limitsOf(
      scene,
      others.map(({ name }) => name),
    ),
  };
}

function counted({ buckets }: Scene, kind: Counted): Line[] {
  return namesOf(buckets, kind)
    .sort()
    .map((name, index) => countLine(buckets, kind, name, lineLook(index)));
}

function throughput(scene: Scene): Panel {
  const { view, buckets, range } = scene;
  const choice = scene.choose('Throughput', ['visits', 'calls']);
  const panel = { id: choice.value, title: 'Per second', format: formatAmount, floor: 1, choice };
  if (choice.value === 'calls') return { ...panel, lines: counted(scene, 'work') };
  const bars = (name: string, colour: string): Line =>
    countLine(buckets, 'visits', name, {
      colour,
      mark: { kind: 'bars', down: name !== 'passed', hollow: name === 'dropped' },
    });
  const lines = [
    bars('passed', '--good-mark'),
    bars('failed', '--bad-mark'),
    bars('dropped', '--warn'),
  ].filter(({ name, peak }) => name !== 'dropped' || peak?.value);
  if (view.planned.arrivals.length > 0)
    lines.push(curveLine(view.planned.arrivals, range, 'planned arrivals', PLANNED));
  lines.push({ ...countLine(buckets, 'visits', 'started', lineLook(0)), spare: true });
  return { ...panel, lines };
}

/** Lines of every kind but the first have their kind in their name. */
function times(scene: Scene, title: string, kinds: Timed[], limits: Panel['limits']): Panel {
  const { buckets, view } = scene;
  const choice = scene.choose('Percentile', PERCENTILES, 'p95');
  const lines = kinds.flatMap((kind, index) =>
    // From the whole run, so that a line keeps its colour in a range.
    namesOf(view.timeline, kind).map((name) => ({
      ...timeLine(buckets, kind, name, choice.value, pointsLook(0)),
      name: index > 0 ? `${name} (${kind})` : name,
    })),
  );
  return {
    id: title,
    title,
    format: formatMs,
    tickFormat: formatRoundMs,
    floor: 30,
    lines: ranked(lines, pointsLook),
    limits,
    choice,
  };
}

function steps(scene: Scene): Panel[] {
  const background = scene.view.scenarios.filter((one) => one.background).map(({ name }) => name);
  const limits = (wanted: boolean): Panel['limits'] =>
    limitsOf(scene, ['step'], (scenario = '') => background.includes(scenario) === wanted);
  return [
    { ...times(scene, 'Step response', ['step'], limits(false)), tall: true },
    times(scene, 'Background steps', ['background'], limits(true)),
  ];
}

function latency(scene: Scene, { title, calls }: Protocol): Panel {
  const kinds = calls.filter(({ hasStatus }) => !hasStatus);
  const limits = limitsOf(
    scene,
    kinds.map(({ name }) => name),
  );
  return times(
    scene,
    `${title} latency`,
    kinds.map(({ noun }) => noun),
    limits,
  );
}

/** The messages of all protocols together. */
function traffic(scene: Scene): Panel {
  const spoken = PROTOCOLS.filter((protocol) => protocol.hasMessages && partOf(protocol, scene.view.summary));
  const titles = spoken.map(({ title }) => title).join(' and ');
  const choice = scene.choose('Traffic', ['messages', 'bytes']);
  const format = choice.value === 'bytes' ? formatBytes : formatAmount;
  return {
    id: 'traffic',
    title: titles ? `${titles} traffic per second` : 'Traffic per second',
    format,
    floor: 3,
    lines: counted(scene, choice.value),
    choice,
  };
}

/** The probes, and on request what is inside them and the generator. */
function usage(
  scene: Scene,
  kind: 'cpu' | 'memory',
  inside: Sampled,
): Pick<Panel, 'id' | 'lines' | 'limits'> {
  const { view, buckets } = scene;
  const probes = Object.keys(view.summary.probes).flatMap((name, index) => {
    const line = sampleLine(
      buckets,
      kind,
      name,
      { ...lineLook(index, index === 0), colour: lineLook(index + 3).colour },
      kind === 'cpu',
    );
    return line.peak ? [line] : [];
  });
  const parts = namesOf(buckets, inside).map((name, index) =>
    sampleLine(buckets, inside, name, lineLook(index + 3 + probes.length), kind === 'cpu'),
  );
  const generator = sampleLine(buckets, 'generator', kind, quietLook([1.5, 3]), kind === 'cpu');
  // Browsers use many times what the app that they visit does, and would flatten its line.
  const rest = [...parts, { ...generator, name: 'generator' }].map((line) => ({
    ...line,
    spare: probes.length > 0,
  }));
  return { id: kind, lines: [...probes, ...rest], limits: limitsOf(scene, [kind]) };
}

export function mainPanels(scene: Scene): Panel[] {
  const [foreground, background] = steps(scene) as [Panel, Panel];
  const latencies = PROTOCOLS.map((protocol) => latency(scene, protocol));
  const ifAny = (...panels: Panel[]): Panel[] => panels.filter(({ lines }) => lines.length > 0);
  return [
    users(scene),
    throughput(scene),
    foreground,
    ...ifAny(background),
    { ...usage(scene, 'cpu', 'process'), title: 'CPU', format: formatPercent, floor: 100 },
    ...ifAny(...latencies, traffic(scene)),
    { ...usage(scene, 'memory', 'heap'), title: 'Memory', format: formatBytes, floor: 1e6 },
  ];
}

const SERVER_PANELS: [Sampled, title: string, Format, floor: number, isRate: boolean][] = [
  ['pause', 'Pauses', formatMs, 30, false],
  ['host', 'Host CPU', formatPercent, 100, true],
  ['database', 'Database per second', formatAmount, 3, true],
  ['network', 'Host network per second', formatBytes, 3000, true],
  ['handles', 'Open at once', formatCount, 4, false],
];

/** All else that the probes sampled. */
export function serverPanels({ buckets }: Scene): Panel[] {
  const known = SERVER_PANELS.map(([kind, title, format, floor, isRate]): Panel => {
    const lines = namesOf(buckets, kind).map((name) => sampleLine(buckets, kind, name, lineLook(0), isRate));
    return { id: kind, title, format, floor, lines: ranked(lines, lineLook) };
  });
  // Each has a unit of its own.
  const named = namesOf(buckets, 'series').map((name): Panel => {
    const line = sampleLine(buckets, 'series', name, lineLook(3));
    return { id: line.id, title: name, format: formatAmount, floor: 0, lines: [{ ...line, name: 'value' }] };
  });
  return [...known.filter(({ lines }) => lines.length > 0), ...named];
}
