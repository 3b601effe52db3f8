// Parses Prometheus's text format.
import { getOrCreate } from '../../core/maps.ts';

interface MetricSample {
  labels: Record<string, string>;
  value: number;
}

const LABEL_START = /\s*(\w+)\s*=\s*"/y;
const LABEL_END = /\s*,?/y;
const VALUE = /^[ \t]*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)(?:\s|$)/i;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** `text` follows a metric's name. Undefined if it is malformed, or its value is not finite. */
function parseSample(text: string): MetricSample | undefined {
  const labels: [string, string][] = [];
  let at = /^[ \t]*\{/.exec(text)?.[0].length ?? 0;
  if (at === 0 && !/^[ \t]/.test(text)) return undefined;
  while (at > 0) {
    const start = matchAt(LABEL_START, text, at);
    if (!start) break;
    // Scanned by hand: a regular expression would overflow its stack on a long value.
    at += start[0].length;
    const from = at;
    while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
    const value = text.slice(from, at).replace(/\\(.)/gs, (_, next: string) => (next === 'n' ? '\n' : next));
    at++;
    labels.push([start[1] ?? '', value]);
    at += matchAt(LABEL_END, text, at)?.[0].length ?? 0;
  }
  const rest = at === 0 ? text : /^\s*\}(.*)/s.exec(text.slice(at))?.[1];
  const value = Number(VALUE.exec(rest ?? '')?.[1]);
  return Number.isFinite(value) ? { labels: Object.fromEntries(labels), value } : undefined;
}

export class Exposition {
  /** Lines without their metric's name. Most are never asked for, so each is parsed only on demand. */
  private readonly lines = new Map<string, string[]>();
  private readonly types = new Map<string, string>();

  constructor(text: string) {
    for (const line of text.split('\n')) {
      const [, family, type = ''] = /^# TYPE (\S+) (\w+)/.exec(line) ?? [];
      if (family) this.types.set(family, type);
      const [start, metric] = /^\s*([a-zA-Z_:][\w:]*)/.exec(line) ?? [];
      if (!start || !metric) continue;
      const rest = line.slice(start.length);
      getOrCreate(this.lines, metric, () => []).push(rest);
    }
  }

  rows(metric: string): MetricSample[] {
    return (this.lines.get(metric) ?? []).flatMap((line) => parseSample(line) ?? []);
  }

  /** The sum over the series that have these labels; undefined if none has. */
  sum(metric: string, labels: Record<string, string> = {}): number | undefined {
    const wanted = Object.entries(labels);
    const rows = this.rows(metric).filter((row) =>
      wanted.every(([name, value]) => row.labels[name] === value),
    );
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
