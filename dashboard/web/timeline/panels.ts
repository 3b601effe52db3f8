// What the stacked charts of one run show. To add a chart, add a panel here.
import type { Counted, Point, Range, RunView, Sampled, TimeLineKind } from '../../../runner/core/view.ts';
import { formatBytes, formatCount, formatMs, formatPercent } from '../../../runner/core/format.ts';
import { GAUGE_METRICS, METRICS } from '../../../runner/metrics/registry.ts';
import { PROTOCOLS } from '../../../runner/protocols/index.ts';
import type { Protocol } from '../../../runner/protocols/common/protocol.ts';
import { partOf } from '../../../runner/protocols/common/summary.ts';
import { COLOURS, lineStyle, type SeriesStyle, pointsStyle, referenceStyle } from '../charts/series-style.ts';
import { type Format, formatRoundMs } from '../charts/scale.ts';
import type { Choice } from '../parts/inputs.tsx';
import { PERCENTILES } from '../parts/table.tsx';
import { formatAmount, PROTOCOLS_IN_ORDER } from '../parts/words.ts';
import { countLine, curveLine, type Line, namesOf, type Panel, sampleLine, timeLine } from './lines.ts';

export interface PanelContext {
  view: RunView;
  buckets: Point[];
  /** The time axis. */
  range: Range;
  /** A switch. All with one label move together. */
  choose<Option extends string>(label: string, options: readonly Option[], first?: Option): Choice<Option>;
}

const PLANNED = referenceStyle([6, 4]);
const LEVEL_TESTS = /^(avg|min|max|med|p\()/;

function withData(panels: Panel[]): Panel[] {
  return panels.filter(({ lines }) => lines.length > 0);
}

/** The thresholds on how high these metrics go. `keeps` picks among them by scenario. */
function limitsOf(
  { view }: PanelContext,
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
function ranked(lines: Line[], styleAt: (index: number) => SeriesStyle): Line[] {
  const height = ({ peak }: Line): number => peak?.value ?? 0;
  const highest = new Set(lines.toSorted((a, b) => height(b) - height(a)).slice(0, COLOURS));
  return lines
    .toSorted((a, b) => Number(highest.has(b)) - Number(highest.has(a)))
    .map((line, index) => ({ ...line, ...styleAt(index), spare: index >= COLOURS }));
}

function users(context: PanelContext): Panel {
  const { view, buckets, range } = context;
  const lines = [sampleLine(buckets, 'open', 'users', lineStyle(0, true))];
  if (view.planned.users.length > 0) lines.push(curveLine(view.planned.users, range, 'planned', PLANNED));
  const others = GAUGE_METRICS.filter(({ gauge }) => gauge !== 'users');
  const sessions = sampleLine(buckets, 'open', 'sessions', {
    colour: '--series-2',
    mark: { kind: 'line', dash: [2, 3] },
  });
  // All protocols count their sessions in one gauge.
  const spoken = PROTOCOLS.filter((protocol) => protocol.connectMetric && partOf(protocol, view.summary));
  const name = [spoken.map(({ title }) => title).join(' and '), 'sessions'].join(' ').trim();
  if (sessions.peak?.value) lines.push({ ...sessions, name });
  return {
    id: 'users',
    title: 'Active users',
    format: formatCount,
    floor: 4,
    lines,
    limits: limitsOf(
      context,
      others.map(({ name }) => name),
    ),
  };
}

function counted({ buckets }: PanelContext, kind: Counted): Line[] {
  return namesOf(buckets, kind)
    .sort()
    .map((name, index) => countLine(buckets, kind, name, lineStyle(index)));
}

function throughput(context: PanelContext): Panel {
  const { view, buckets, range } = context;
  const bars = (name: string, colour: string): Line =>
    countLine(buckets, 'visits', name, {
      colour,
      mark: { kind: 'bars', down: name !== 'passed', hollow: name === 'dropped' },
    });
  const rare = [
    bars('dropped', '--warn'),
    bars('lost answers', '--series-3'),
    bars('duplicated answers', '--series-4'),
    bars('missed deliveries', '--series-1'),
  ];
  const lines = [
    bars('passed', '--good-mark'),
    bars('failed', '--bad-mark'),
    ...rare.filter(({ peak }) => peak?.value),
  ];
  if (view.planned.arrivals.length > 0)
    lines.push(curveLine(view.planned.arrivals, range, 'planned arrivals', PLANNED));
  lines.push({ ...countLine(buckets, 'visits', 'started', lineStyle(0)), spare: true });
  return { id: 'visits', title: 'Visits per second', format: formatAmount, floor: 1, lines };
}

export function workPanels(context: PanelContext): Panel[] {
  const lines = counted(context, 'work');
  return withData([
    { id: 'work', title: 'Steps and calls per second', format: formatAmount, floor: 1, lines },
  ]);
}

/** Lines of every kind but the first have their kind in their name. */
function times(context: PanelContext, title: string, kinds: TimeLineKind[], limits: Panel['limits']): Panel {
  const { buckets, view } = context;
  const choice = context.choose('Percentile', PERCENTILES, 'p95');
  const lines = kinds.flatMap((kind, index) =>
    // From the whole run, so that a line keeps its colour in a range.
    namesOf(view.timeline, kind).map((name) => ({
      ...timeLine(buckets, kind, name, choice.value, pointsStyle(0)),
      name: index > 0 ? `${name} (${kind})` : name,
    })),
  );
  return {
    id: title,
    title,
    format: formatMs,
    tickFormat: formatRoundMs,
    floor: 30,
    lines: ranked(lines, pointsStyle),
    limits,
    choice,
  };
}

function steps(context: PanelContext, ofBackground: boolean): Panel {
  const background = context.view.scenarios.filter((one) => one.background).map(({ name }) => name);
  const limits = limitsOf(
    context,
    ['step'],
    (scenario = '') => background.includes(scenario) === ofBackground,
  );
  return ofBackground
    ? times(context, 'Background steps', ['background'], limits)
    : times(context, 'Step response', ['step'], limits);
}

/** The times that the registry gives a chart of their own. */
export function groupPanels(context: PanelContext): Panel[] {
  const panels = METRICS.flatMap((metric) =>
    metric.type === 'time' && metric.chartTitle
      ? times(context, metric.chartTitle, [metric.name], limitsOf(context, [metric.name]))
      : [],
  );
  return withData(panels);
}

function latency(context: PanelContext, { title, calls }: Protocol): Panel {
  // Requests share one line, on which a route's limit would mislead.
  const limits = limitsOf(
    context,
    calls.flatMap(({ name, hasStatus }) => (hasStatus ? [] : name)),
  );
  return times(
    context,
    `${title} latency`,
    calls.map(({ noun }) => noun),
    limits,
  );
}

/** The messages of all protocols together. */
function traffic(context: PanelContext): Panel {
  const spoken = PROTOCOLS.filter(
    (protocol) => protocol.hasMessages && partOf(protocol, context.view.summary),
  );
  const titles = spoken.map(({ title }) => title).join(' and ');
  const choice = context.choose('Traffic', ['messages', 'bytes']);
  const format = choice.value === 'bytes' ? formatBytes : formatAmount;
  return {
    id: 'traffic',
    title: titles ? `${titles} traffic per second` : 'Traffic per second',
    format,
    floor: 3,
    lines: counted(context, choice.value),
    choice,
  };
}

/** The probes, and on request what is inside them and the generator. */
function usage(
  context: PanelContext,
  kind: 'cpu' | 'memory',
  inside: Sampled,
): Pick<Panel, 'id' | 'lines' | 'limits'> {
  const { view, buckets } = context;
  const probes = Object.keys(view.summary.probes).flatMap((name, index) => {
    const line = sampleLine(
      buckets,
      kind,
      name,
      { ...lineStyle(index, index === 0), colour: lineStyle(index + 3).colour },
      kind === 'cpu',
    );
    return line.peak ? [line] : [];
  });
  const parts = namesOf(buckets, inside).map((name, index) =>
    sampleLine(buckets, inside, name, lineStyle(index + 3 + probes.length), kind === 'cpu'),
  );
  const generator = sampleLine(buckets, 'generator', kind, referenceStyle([1.5, 3]), kind === 'cpu');
  // Browsers use many times what the app that they visit does, and would flatten its line.
  const rest = [...parts, { ...generator, name: 'generator' }].map((line) => ({
    ...line,
    spare: probes.length > 0,
  }));
  return { id: kind, lines: [...probes, ...rest], limits: limitsOf(context, [kind]) };
}

function latencies(context: PanelContext): Panel[] {
  return PROTOCOLS_IN_ORDER.map((protocol) => latency(context, protocol));
}

/** The first screen's. A journey with no steps is shown by its calls. */
export function mainPanels(context: PanelContext): Panel[] {
  const foreground = steps(context, false);
  const response =
    withData([foreground, steps(context, true)])[0] ?? withData(latencies(context))[0] ?? foreground;
  const cpu = usage(context, 'cpu', 'process');
  const isProbed = cpu.lines.some(({ spare }) => spare);
  const panels = [
    users(context),
    { ...response, tall: true },
    { ...cpu, title: isProbed ? 'Server CPU' : 'Generator CPU', format: formatPercent, floor: 100 },
    throughput(context),
  ];
  // While the run goes on, an empty chart keeps its place, so that the others do not move.
  return context.view.finished ? withData(panels) : panels;
}

export function backgroundPanels(context: PanelContext): Panel[] {
  return withData([steps(context, true)]);
}

export function callPanels(context: PanelContext): Panel[] {
  return withData([...latencies(context), traffic(context)]);
}

const SERVER_PANELS: [Sampled, title: string, Format, floor: number, isRate: boolean][] = [
  ['pause', 'Pauses', formatMs, 30, false],
  ['host', 'Host CPU', formatPercent, 100, true],
  ['database', 'Database per second', formatAmount, 3, true],
  ['network', 'Host network per second', formatBytes, 3000, true],
  ['handles', 'Open at once', formatCount, 4, false],
];

/** All that the probes sampled, but for CPU. */
export function serverPanels(context: PanelContext): Panel[] {
  const { buckets } = context;
  const memory = { ...usage(context, 'memory', 'heap'), title: 'Memory', format: formatBytes, floor: 1e6 };
  const known = SERVER_PANELS.map(([kind, title, format, floor, isRate]): Panel => {
    const lines = namesOf(buckets, kind).map((name) => sampleLine(buckets, kind, name, lineStyle(0), isRate));
    return { id: kind, title, format, floor, lines: ranked(lines, lineStyle) };
  });
  // Each has a unit of its own.
  const named = namesOf(buckets, 'series').map((name): Panel => {
    const line = sampleLine(buckets, 'series', name, lineStyle(3));
    return { id: line.id, title: name, format: formatAmount, floor: 0, lines: [{ ...line, name: 'value' }] };
  });
  const probed = memory.lines.some(({ spare }) => spare) ? [memory] : [];
  return withData([...probed, ...known, ...named]);
}

export function generatorPanels({ buckets }: PanelContext): Panel[] {
  const line = (kind: 'cpu' | 'memory'): Line => ({
    ...sampleLine(buckets, 'generator', kind, lineStyle(0, true), kind === 'cpu'),
    name: 'generator',
  });
  return [
    { id: 'cpu', title: 'Its CPU', format: formatPercent, floor: 100, lines: [line('cpu')] },
    { id: 'memory', title: 'Its memory', format: formatBytes, floor: 1e6, lines: [line('memory')] },
  ];
}
