// Resolves a load as the user wrote it to a load of the plan.
import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { Load, LoadStage } from '../core/plan.ts';
import { formatDuration } from '../core/format.ts';
import { BURST_FRONT, BURST_TAIL } from '../schedule/arrivals.ts';
import { parseDuration, parseRate, type Duration } from '../core/duration.ts';
import { MAX_ARRIVALS } from '../schedule/loads.ts';
import type { LoadConfig } from './types.ts';

const SHAPES = ['users', 'stepping', 'rate', 'burst', 'arrivals', 'stages'] as const;
type Shape = Exclude<(typeof SHAPES)[number], 'stages'> | 'stages of users' | 'stages of rates';

const OPEN: Shape[] = ['rate', 'stages of rates', 'burst', 'arrivals'];
/** The keys that make sense only with some shapes. */
const GOES_WITH: Partial<Record<keyof LoadConfig, Shape[]>> = {
  ramp: ['users', 'rate'],
  pace: ['users', 'stepping', 'stages of users'],
  spacing: ['rate', 'stages of rates'],
  maxUsers: OPEN,
  front: ['burst'],
  tail: ['burst'],
  speed: ['arrivals'],
  scale: ['arrivals'],
};
const BURST_MS = 300_000;
const MAX_STEPS = 10_000;

function shapeOf(load: LoadConfig): Shape {
  const [shape = 'users', other] = SHAPES.filter((key) => load[key] !== undefined);
  if (other)
    throw new UsageError(
      `the load has both "${shape}" and "${other}"`,
      'give one; for two loads at once, use "scenarios" in the config',
    );
  if (shape !== 'stages') return shape;
  const kinds = new Set(load.stages?.map((stage) => ['users', 'rate'].filter((key) => key in stage).join()));
  if (kinds.size === 1 && (kinds.has('users') || kinds.has('rate')))
    return kinds.has('users') ? 'stages of users' : 'stages of rates';
  throw new UsageError(
    'load.stages: give each stage "users", or each stage "rate"',
    "such as { duration: '1m', users: 40 }",
  );
}

/** Flags win. A shape that they give replaces the config's, along with the keys that only that one had use for. */
export function overlay(load: LoadConfig = {}, flags: LoadConfig): LoadConfig {
  if (!SHAPES.some((key) => flags[key] !== undefined)) return { ...load, ...flags };
  const shape = shapeOf(flags);
  // A file has its own length, which a duration meant for another shape must not cut.
  if (shape === 'arrivals' && load.arrivals === undefined) return { start: load.start, ...flags };
  const kept = Object.entries(load).filter(
    ([key]) =>
      !(SHAPES as readonly string[]).includes(key) &&
      (GOES_WITH[key as keyof LoadConfig]?.includes(shape) ?? true),
  );
  return { ...Object.fromEntries(kept), ...flags };
}

/** Whether the load says itself when it stops. */
export function hasEnd(load: LoadConfig): boolean {
  return (
    load.duration !== undefined || load.visits !== undefined || !['users', 'rate'].includes(shapeOf(load))
  );
}

function chain(levels: [durationMs: number, to: number][]): LoadStage[] {
  return levels.map(([durationMs, to], index) => ({ durationMs, from: levels[index - 1]?.[1] ?? 0, to }));
}

function steps({ start, add, every, max, hold, remove }: NonNullable<LoadConfig['stepping']>): LoadStage[] {
  const everyMs = parseDuration(every, 'load.stepping.every');
  if (start > max)
    throw new UsageError(`load.stepping starts with ${start} users, above its max of ${max}`, 'raise "max"');
  if (max / Math.min(add, remove ?? add) > MAX_STEPS)
    throw new UsageError('load.stepping has over 10,000 steps', 'take larger steps, or ramp with "stages"');
  const level = (users: number, durationMs: number): LoadStage => ({ durationMs, from: users, to: users });
  const stages: LoadStage[] = [];
  for (let users = start; users < max; users += add) stages.push(level(users, everyMs));
  stages.push(level(max, parseDuration(hold, 'load.stepping.hold')));
  for (let users = max - (remove ?? max); users > 0; users -= remove ?? max)
    stages.push(level(users, everyMs));
  return stages;
}

function burst(people: number, overMs: number, frontMs?: number, tailMs?: number): Load['shape'] {
  tailMs ??= overMs * BURST_TAIL;
  frontMs ??= ((overMs - tailMs) * BURST_FRONT) / (1 - BURST_TAIL);
  if (frontMs + tailMs > overMs || frontMs < 0) {
    throw new UsageError(
      "the burst's front and tail together are longer than its duration",
      'shorten them, or raise "duration"',
    );
  }
  return { kind: 'burst', people, overMs, frontMs, tailMs };
}

async function replay(load: LoadConfig, warnings: string[]): Promise<Load['shape']> {
  const { file, ...options } =
    typeof load.arrivals === 'object' ? load.arrivals : { file: load.arrivals ?? '' };
  const { readArrivals } = await import('./files/arrivals.ts');
  const { timesMs, sha256, warnings: found } = await readArrivals(file, options);
  const { speed = 1, scale = 1 } = load;
  if (timesMs.length * scale > MAX_ARRIVALS)
    throw new UsageError('the load has more than 10,000,000 arrivals', 'lower --scale');
  warnings.push(...found);
  const lastMs = (timesMs.at(-1) ?? 0) / speed;
  if (load.duration !== undefined && parseDuration(load.duration, 'load.duration') <= lastMs) {
    warnings.push(`The replay lasts ${formatDuration(lastMs)}, and the duration leaves its end out.`);
  }
  return { kind: 'replay', timesMs, speed, scale, path: resolve(file), sha256 };
}

export async function resolveLoad(load: LoadConfig, warnings: string[]): Promise<Load> {
  const kind = shapeOf(load);
  for (const [key, shapes] of Object.entries(GOES_WITH)) {
    if (load[key as keyof LoadConfig] === undefined || shapes.includes(kind)) continue;
    throw new UsageError(
      `"${key}" has no meaning for a load of ${kind}`,
      `it goes with: ${shapes.join(', ')}`,
    );
  }
  const ms = (key: 'duration' | 'ramp' | 'start' | 'pace' | 'front' | 'tail'): number | undefined =>
    load[key] === undefined ? undefined : parseDuration(load[key], `load.${key}`);
  const staged = (level: (stage: { users?: number; rate?: string | number }) => number): LoadStage[] =>
    chain(
      (load.stages ?? []).map((stage: { duration: Duration; users?: number }) => [
        parseDuration(stage.duration, 'load.stages: duration'),
        level(stage),
      ]),
    );
  const common = {
    startMs: ms('start') ?? 0,
    durationMs: ms('duration') ?? null,
    visits: load.visits ?? null,
    maxUsers: load.maxUsers ?? null,
  };
  if (common.durationMs === 0)
    throw new UsageError('a duration of 0 starts no visit', 'give a longer one, such as 30s');
  if ((ms('ramp') ?? 0) > (common.durationMs ?? Infinity)) {
    throw new UsageError(
      'the ramp is longer than the duration, so the load would never be reached',
      'the duration includes the ramp: lengthen it',
    );
  }
  const closed = (stages: LoadStage[]): Load['shape'] => ({
    kind: 'users',
    stages,
    paceMs: ms('pace') ?? 0,
    once: !hasEnd(load),
  });
  const open = (stages: LoadStage[]): Load['shape'] => ({
    kind: 'rate',
    stages,
    spacing: load.spacing ?? 'even',
  });
  const lasting = (shape: (stages: LoadStage[]) => Load['shape'], stages: LoadStage[]): Load => ({
    ...common,
    shape: shape(stages),
    durationMs: common.durationMs ?? stages.reduce((sum, { durationMs }) => sum + durationMs, 0),
  });

  switch (kind) {
    case 'users':
      return { ...common, shape: closed(chain([[ms('ramp') ?? 0, load.users ?? 1]])) };
    case 'stepping':
      return lasting(closed, load.stepping ? steps(load.stepping) : []);
    case 'stages of users':
      return lasting(
        closed,
        staged(({ users = 0 }) => users),
      );
    case 'rate':
      if (!hasEnd(load)) throw new UsageError('a rate needs an end', 'add --duration 5m or --visits 100');
      return { ...common, shape: open(chain([[ms('ramp') ?? 0, parseRate(load.rate ?? '', 'load.rate')]])) };
    case 'stages of rates':
      return lasting(
        open,
        staged(({ rate = 0 }) => parseRate(rate, 'load.stages: rate')),
      );
    case 'burst':
      return {
        ...common,
        shape: burst(load.burst ?? 1, common.durationMs ?? BURST_MS, ms('front'), ms('tail')),
        durationMs: common.durationMs ?? BURST_MS,
      };
    case 'arrivals':
      return { ...common, shape: await replay(load, warnings) };
  }
}
