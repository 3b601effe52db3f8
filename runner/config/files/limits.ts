import { UsageError } from '../../core/errors.ts';

/** The most that a data file or an arrivals file may hold. */
export const LIMITS = { bytes: 256 * 1024 * 1024, rows: 5_000_000, columns: 10_000 } as const;

export function tooLarge(path: string, what: keyof typeof LIMITS): UsageError {
  const limit =
    what === 'bytes' ? `${LIMITS.bytes / 2 ** 20} MiB` : `${LIMITS[what].toLocaleString('en-US')} ${what}`;
  return new UsageError(
    `${path}: the file is past the limit of ${limit}`,
    `keep only the ${what === 'bytes' ? 'rows and columns' : what} that the run needs`,
  );
}
