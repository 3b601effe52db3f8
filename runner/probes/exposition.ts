// Prometheus's text format.

interface Row {
  labels: Record<string, string>;
  value: number;
}

const LABEL = /\s*(\w+)\s*=\s*"((?:[^"\\]|\\.)*)"\s*,?/gy;

function rowOf(text: string): Row {
  // A label's value may hold a brace.
  const found = text.startsWith('{') ? [...text.slice(1).matchAll(LABEL)] : [];
  const labelsLength = found.reduce((length, [all]) => length + all.length, 0);
  const rest = text.startsWith('{') ? text.slice(text.indexOf('}', labelsLength + 1) + 1) : text;
  const unescaped = (value: string): string => value.replace(/\\(.)/g, (_, next: string) => (next === 'n' ? '\n' : next));
  return {
    labels: Object.fromEntries(found.map(([, name = '', value = '']) => [name, unescaped(value)])),
    value: parseFloat(rest),
  };
}

export class Exposition {
  /** Lines without their metric's name. Most are never asked for, so they are read when they are. */
  private readonly lines = new Map<string, string[]>();
  private readonly types = new Map<string, string>();

  constructor(text: string) {
    for (const line of text.split('\n')) {
      const [, family, type = ''] = /^# TYPE (\S+) (\w+)/.exec(line) ?? [];
      if (family) this.types.set(family, type);
      const [start, metric] = /^\s*([a-zA-Z_:][\w:]*)[ \t]*/.exec(line) ?? [];
      if (!start || !metric) continue;
      const rest = line.slice(start.length);
      if (!this.lines.get(metric)?.push(rest)) this.lines.set(metric, [rest]);
    }
  }

  rows(metric: string): Row[] {
    return (this.lines.get(metric) ?? []).map(rowOf).filter(({ value }) => Number.isFinite(value));
  }

  /** Over the series that have these labels; undefined if none has. */
  sum(metric: string, labels: Record<string, string> = {}): number | undefined {
    const wanted = Object.entries(labels);
    const rows = this.rows(metric).filter((row) => wanted.every(([name, value]) => row.labels[name] === value));
    return rows.length === 0 ? undefined : rows.reduce((sum, { value }) => sum + value, 0);
  }

  /** A metric with labels has no line until it is first used, but is declared. */
  offers(metric: string): boolean {
    return this.lines.has(metric) || this.typeOf(metric) !== undefined;
  }

  isCounter(metric: string): boolean {
    return (this.typeOf(metric) ?? (metric.endsWith('_total') ? 'counter' : 'gauge')) === 'counter';
  }

  private typeOf(metric: string): string | undefined {
    const family = this.types.get(metric.replace(/_(total|sum|count|bucket)$/, ''));
    return this.types.get(metric) ?? (family && family !== 'gauge' ? 'counter' : undefined);
  }
}
