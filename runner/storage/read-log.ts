import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { FORMAT, type RunEvent } from '../core/events.ts';
import { LOG } from './folder.ts';

/** The longest line is the first, which holds every arrival time of a replay. */
const MAX_LINE_BYTES = 256 * 2 ** 20;
/** A fold keeps something for every second, so a damaged `second` would fill the memory. */
const MAX_GAP_SECONDS = 86_400;
const NEWLINE = 10;

/** Yields the lines of each chunk that is read. A line that is too long comes as undefined. */
async function* linesOf(path: string): AsyncIterable<(string | undefined)[]> {
  /** The start of a line that earlier chunks did not finish. */
  let begun: Buffer[] = [];
  let begunBytes = 0;
  const finish = (last: Buffer): string | undefined => {
    const isTooLong = begunBytes + last.length > MAX_LINE_BYTES;
    const earlier = begun;
    begun = [];
    begunBytes = 0;
    if (isTooLong) return undefined;
    return (earlier.length > 0 ? Buffer.concat([...earlier, last]) : last).toString();
  };
  try {
    for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
      const lines = [];
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        lines.push(finish(chunk.subarray(start, end)));
        start = end + 1;
      }
      begunBytes += chunk.length - start;
      if (begunBytes > MAX_LINE_BYTES) begun = [];
      else begun.push(chunk.subarray(start));
      yield lines;
    }
  } catch (error) {
    throw new UsageError(
      `${path} cannot be read: ${(error as Error).message}`,
      'check the file and its permissions',
    );
  }
  yield [finish(Buffer.alloc(0))];
}

function parse(line: string): unknown {
  try {
    // An editor may have put a byte order mark first, which `trim` takes for a space.
    return JSON.parse(line.trim());
  } catch {
    return undefined;
  }
}

/** A damaged line is an error: leaving it out could turn a run that failed into one that passed. */
function damaged(path: string, line: number, how: string): UsageError {
  return new UsageError(
    `${path} is damaged at line ${line}: ${how}`,
    line > 1
      ? `restore it from a copy; or keep only its first ${line - 1} lines, which open as an interrupted run`
      : 'restore it from a copy',
  );
}

/** The events of a stored run, its record first. An incomplete last line is skipped, and `onTorn` is called. */
export async function* readLog(folder: string, onTorn?: () => void): AsyncIterable<RunEvent> {
  const path = join(folder, LOG);
  if (!existsSync(path))
    throw new UsageError(
      `${folder} is not a run: it has no ${LOG}`,
      "give a run's folder, such as one under busload-runs/",
    );
  // Imported on demand: zod takes over 100 ms to load.
  const { isRunEvent } = await import('./log-schema.ts');
  let line = 0;
  let events = 0;
  let lastSecond = 0;
  let tornLine = 0;
  for await (const texts of linesOf(path)) {
    for (const text of texts) {
      line++;
      if (text?.trim() === '') continue;
      if (tornLine) throw damaged(path, tornLine, 'it is not JSON');
      if (text === undefined) throw damaged(path, line, 'it is over 256 MiB long');
      const event = parse(text) as RunEvent | undefined;
      if (event === undefined) {
        tornLine = line;
        continue;
      }
      const format = event?.type === 'run' ? event.run?.format : undefined;
      if (typeof format === 'number' && format > FORMAT)
        throw new UsageError(
          `${folder} has format ${format}, and this busload reads up to ${FORMAT}`,
          'upgrade busload',
        );
      if (!isRunEvent(event)) throw damaged(path, line, 'it is not an event that busload writes');
      events++;
      if ((event.type === 'run') !== (events === 1))
        throw damaged(path, line, events === 1 ? 'it does not begin a run' : 'a second run begins there');
      if ('second' in event) {
        if (event.second > lastSecond + MAX_GAP_SECONDS)
          throw damaged(path, line, 'its time is over a day after all before it');
        lastSecond = Math.max(lastSecond, event.second);
      }
      if (event.type === 'end' && (event.line ?? events) !== events)
        throw damaged(path, line, `the run ended on line ${event.line}, so lines were lost or added`);
      yield event;
    }
  }
  if (events === 0)
    throw new UsageError(
      `${path} holds no event`,
      'the run ended before it began, or busload did not write this',
    );
  if (tornLine) onTorn?.();
}
