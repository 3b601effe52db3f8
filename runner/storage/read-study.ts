// Reads a study.json that is to be shown or resumed. It checks all that a table, an answer or a link is made of.
import { z } from 'zod';
import { UsageError } from '../core/errors.ts';
import type { Study } from '../core/study.ts';
import { parseStudy } from './study.ts';

const text = z.string();
const texts = z.array(text);
/** Null is what JSON makes of a number that is not finite. */
const number = z.number().nullable();
const interval = z.tuple([number, number]).nullish();
const cell = z.record(text, z.union([text, z.number(), z.boolean()]));

const figures = z.object({
  users: number,
  passed: number,
  failureRate: number,
  p50: number,
  p95: number,
  deliveryP95: number.optional(),
  missed: number.optional(),
  probes: z.record(text, z.object({ cpu: number, cpuMsPerVisit: number, full: number.optional() })),
  bottleneck: text,
});
const runFigures = figures.extend({ run: text, status: text, throughput: number });
const check = z.object({
  criterion: text,
  value: number,
  limit: number,
  unit: z.enum(['ms', 'percent', 'share', 'bytes', 'number']),
  ok: z.boolean(),
  ratio: number,
});
const common = z.object({ startedAt: text, seed: text, title: text, finished: z.boolean() });
const edge = z.object({
  searched: z.enum(['users', 'rate']),
  users: number,
  rate: number.optional(),
  failsAt: number,
  interval,
  answer: text,
});

const capacity = common.extend({
  ...edge.shape,
  kind: z.literal('capacity'),
  criteria: texts,
  levels: z.array(
    runFigures.extend({
      load: z.number(),
      verdict: z.enum(['holds', 'fails', 'generator', 'noise']),
      reasons: texts,
      checks: z.array(check).optional(),
    }),
  ),
});

const sweep = common.extend({
  kind: z.literal('sweep'),
  matrix: z.record(text, z.array(cell.valueType)),
  rows: z.array(
    figures.extend({
      cell,
      capacity: z.object({ held: number, atLeast: z.boolean(), interval }).optional(),
      runs: texts,
      problems: texts,
    }),
  ),
  answers: texts,
  attempts: z.array(
    z.object({
      cell: z.int().nonnegative(),
      round: z.int().nonnegative(),
      tookMs: z.number(),
      reading: runFigures.optional(),
      capacity: edge.extend({ study: text }).optional(),
      error: text.optional(),
    }),
  ),
  fingerprint: text,
});

const schema = z.discriminatedUnion('kind', [capacity, sweep]);

export function readStudy(folder: string): Study {
  const study = parseStudy(folder);
  const place = schema.safeParse(study).error?.issues[0]?.path.join('.');
  if (place === undefined) return study;
  throw new UsageError(
    `the study in ${folder} is damaged at ${place}`,
    'restore its study.json from a copy; the runs under its runs/ open without it',
  );
}
