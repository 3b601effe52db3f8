// Turns readings into the figures of a sample. What was not measured is absent, never zero.

/** The growth of a counter; undefined if either end is unknown, or if it was reset. */
export function counterDelta(before: number | undefined, after: number | undefined): number | undefined {
  const difference = (after ?? NaN) - (before ?? NaN);
  return difference >= 0 ? difference : undefined;
}

/** Leaves out what was not measured, and digits that mean nothing. Undefined if nothing is left. */
export function omitUnmeasured<Fields extends object>(fields: Fields): Fields | undefined {
  const entries = Object.entries(fields)
    .filter(([, value]) => value !== undefined && (typeof value !== 'number' || Number.isFinite(value)))
    .map(([key, value]): [string, unknown] => [
      key,
      typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value,
    ]);
  return entries.length > 0 ? (Object.fromEntries(entries) as Fields) : undefined;
}
