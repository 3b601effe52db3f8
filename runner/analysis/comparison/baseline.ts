// The baseline file: the digests of one or more runs, as JSON with a line for each track.
import { z } from 'zod';
import { messageOf, UsageError } from '../../core/errors.ts';
import { BLOCKS } from './blocks.ts';
import type { ComparedRun } from './compared-run.ts';
import { keyOf, ruleOf, COMPARISON_RULES, type Track } from './tracks.ts';
import { sum } from '../../core/numbers.ts';

const FORMAT = 1;
const MARK = 'baseline';
const REMAKE = 'make it again: busload report <run> --format baseline --output FILE';

const amount = z.number().min(0).max(Number.MAX_SAFE_INTEGER);
const whole = z.int().min(0);
const byBlock = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> => z.array(item).min(1).max(BLOCKS);
const subject = {
  metric: z.enum([...COMPARISON_RULES.keys()]),
  tags: z.strictObject({ name: z.string(), scenario: z.string(), probe: z.string() }).partial(),
};

function isSound(track: Track): boolean {
  if ('values' in track !== ruleOf(track).statistics.includes('med')) return false;
  if (!('values' in track)) return track.amounts.length === track.per.length && sum(track.per) > 0;
  const { values, blocks } = track;
  const pairsFit = (block: number[]): boolean =>
    block.length % 2 === 0 &&
    block.every((number, at) => (at % 2 === 0 ? number < values.length : number > 0));
  return (
    values.every((value, at) => value > (values[at - 1] ?? -1)) &&
    blocks.every(pairsFit) &&
    blocks.some((block) => block.length > 0)
  );
}

const track = z
  .union([
    z.object({
      ...subject,
      values: z.array(amount).max(1000),
      blocks: byBlock(z.array(whole)),
      failed: whole,
    }),
    z.object({
      ...subject,
      amounts: byBlock(amount),
      per: byBlock(amount),
      samples: whole,
      deviation: amount.optional(),
    }),
  ])
  .refine(isSound);

const run = z.object({
  startedAt: z.string().refine((time) => Number.isFinite(Date.parse(time))),
  seed: z.string(),
  gitCommit: z.string().nullable(),
  load: z.string(),
  conditions: z.record(z.string(), z.string()),
  flaws: z.array(z.string()),
  saturation: z.enum(['none', 'accepted', 'refused']),
  tracks: z.array(track).refine((tracks) => new Set(tracks.map(keyOf)).size === tracks.length),
});

/** The file states its number of tracks, so that a line lost in a merge is noticed. */
const file = z.object({ tracks: whole, runs: z.array(run).min(1) });

const trackCount = (runs: ComparedRun[]): number => sum(runs.map(({ tracks }) => tracks.length));

export function writeBaseline(runs: ComparedRun[]): string {
  const written = runs.map(({ tracks, ...rest }) => {
    const lines = tracks.map((one) => `    ${JSON.stringify(one)}`).join(',\n');
    return `${JSON.stringify({ ...rest, profiles: undefined }, null, 2).slice(0, -2)},\n  "tracks": [\n${lines}\n  ]\n}`;
  });
  return `{"busload": "${MARK}", "format": ${FORMAT}, "tracks": ${trackCount(runs)}, "runs": [${written.join(', ')}]}\n`;
}

function whyNotJson(text: string, error: unknown): string {
  if (/^<{7} /m.test(text)) return 'it has a merge conflict';
  return text.trim() ? messageOf(error) : 'it is empty';
}

export function readBaseline(text: string, path: string): ComparedRun[] {
  let given: Record<string, unknown> | null;
  try {
    given = JSON.parse(text) as typeof given;
  } catch (error) {
    const cause = whyNotJson(text, error);
    throw new UsageError(`${path} is not a baseline, or is damaged: ${cause}`, REMAKE);
  }
  if (given?.busload !== MARK) {
    const hint = given?.seed === undefined ? REMAKE : "give the run's folder, and not a file in it";
    throw new UsageError(`${path} is not a baseline`, hint);
  }
  if (typeof given.format === 'number' && given.format > FORMAT)
    throw new UsageError(
      `${path} has format ${given.format}, and this busload reads up to ${FORMAT}`,
      'upgrade busload',
    );
  const { data, error } = file.extend({ format: z.literal(FORMAT) }).safeParse(given);
  if (!data) throw new UsageError(`${path} is damaged at ${error.issues[0]?.path.join('.')}`, REMAKE);
  if (trackCount(data.runs) !== data.tracks)
    throw new UsageError(
      `${path} is damaged: it should have ${data.tracks} tracks, and has ${trackCount(data.runs)}`,
      REMAKE,
    );
  return data.runs;
}
