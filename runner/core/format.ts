// How numbers read, on every screen. No I/O: the dashboard's page uses this too.

const NONE = '–';

export function formatCount(count: number | null): string {
  return count === null ? NONE : count.toLocaleString('en-US', { maximumFractionDigits: 1 });
}

/** A measured time. */
export function formatMs(ms: number | null): string {
  if (ms === null) return NONE;
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  return ms < 9999.5 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** A planned or elapsed time, as it would be typed: `1m30s`. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < 1000) return `${Math.round(ms)}ms`;
  const total = Math.round(ms / 100) / 10;
  const parts: [number, string][] = [
    [Math.floor(total / 3600), 'h'],
    [Math.floor((total % 3600) / 60), 'm'],
    [Number((total % 60).toFixed(1)), 's'],
  ];
  return parts.map(([amount, unit]) => (amount ? `${amount}${unit}` : '')).join('') || '0s';
}

export function formatBytes(bytes: number | null): string {
  if (bytes === null) return NONE;
  const units = ['B', 'KB', 'MB', 'GB', 'TB'];
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(bytes) / 3)));
  const amount = bytes / 1000 ** power;
  return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${units[power]}`;
}

export function formatPercent(percent: number | null): string {
  return percent === null ? NONE : `${Math.round(percent)}%`;
}

/** A threshold's value, in the unit of its test. */
export function formatValue(value: number | null): string {
  return value === null ? 'no data' : String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** What ran, in a few words however many scenarios there are. */
export function formatTitle(scenarios: { name: string }[]): string {
  const names = scenarios.map(({ name }) => name);
  return names.length > 4 ? `${names.slice(0, 3).join(', ')} and ${names.length - 3} more` : names.join(', ');
}

/** Arrivals, as they would be typed: `30/m`. */
export function formatRate(perSecond: number): string {
  if (perSecond >= 1 || perSecond === 0) return `${formatCount(perSecond)}/s`;
  return perSecond * 60 >= 1 ? `${formatCount(perSecond * 60)}/m` : `${formatCount(perSecond * 3600)}/h`;
}

/** Messages and their size, each divided by `per`. */
export function formatFlow({ messages, bytes }: { messages: number; bytes: number }, per = 1): string {
  return `${plural(messages / per, 'message')}, ${formatBytes(bytes / per)}`;
}

/** The first three items, and an ellipsis if there are more. */
export function listFirst(items: string[]): string {
  return [...items.slice(0, 3), ...(items.length > 3 ? ['…'] : [])].join(', ');
}
