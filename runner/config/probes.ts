// Reads `NAME=SPEC`. A spec may hold a password, so no message here repeats any part of one.
import { UsageError } from '../core/errors.ts';
import type { ProbeSpec, SeriesSelector, ProbeTarget } from '../core/probes.ts';
import { percentDecoded } from '../probes/secrets.ts';

const RESERVED = ['generator', 'waiting', 'none', 'unknown'];
const MAX_SPEC = 4000;
const MAX_NAME = 60;

/** None of these can begin an option, or mean anything to a shell. */
const HOST = /^(?:\w[\w.-]*|\[[\da-f:.]+\])$/i;
const USER = /^\w[\w.@-]*$/;
const CONTAINER = /^[a-z\d][\w.-]*$/i;
/** systemd writes a dash in a unit's name as `\x2d`. */
const CGROUP = /^(?:\/(?!\.\.?(?:\/|$))[\w.:@\\-]+)+$/;

const SELECTOR = /\s*([a-z_:][\w:]*)(?:\{((?:\s*\w+\s*=\s*"(?:[^"\\]|\\.)*"\s*,?)*)\})?\s*(?:,|$)/giy;

class SpecError extends UsageError {}

function parseTarget(kind: string, value: string): ProbeTarget | undefined {
  const number = /^[1-9]\d{0,8}$/.test(value) ? Number(value) : NaN;
  switch (kind) {
    case 'pid':
      return number > 0 ? { kind, pid: number } : undefined;
    case 'port':
      return number < 65536 ? { kind, port: number } : undefined;
    case 'container':
      return CONTAINER.test(value) ? { kind, container: value } : undefined;
    case 'cgroup': {
      const path = value
        .replace(/^\/sys\/fs\/cgroup(?:\/cpu(?:acct|,cpuacct)?)?(?=\/)/, '')
        .replace(/^\/?/, '/')
        .replace(/\/$/, '');
      return CGROUP.test(path) ? { kind, path } : undefined;
    }
    default:
      return undefined;
  }
}

function parseUrl(text: string, example: string): URL {
  const url = URL.parse(text);
  // A slash, "?" or "#" in a password ends the host early, and would leave the rest of it where it is shown.
  const withoutLabels = text.replace(/#.*/s, (series) => series.replace(/="[^"]*"/g, ''));
  const isSplit = !/^\w+:\/\//.test(text) || /^\w+:\/\/[^/\\?#]*[/\\?#].*@/s.test(withoutLabels);
  if (url?.hostname && url.port !== '0' && !isSplit) return url;
  throw new SpecError(
    'is not a valid URL',
    `write it as ${example}, and percent-encode any @ / \\ ? # in a password`,
  );
}

function bare(hostname: string): string {
  return hostname.replace(/[[\]]/g, '');
}

function parseSsh(text: string): ProbeSpec {
  const example = 'ssh://user@host?port=3000';
  const url = parseUrl(text, example);
  const user = percentDecoded(url.username);
  if (url.password)
    throw new SpecError('has a password, which ssh does not take so', 'log in with a key or an agent');
  if (!HOST.test(url.hostname) || (user && !USER.test(user)))
    throw new SpecError(
      'has a host or user that is not a plain name',
      'put options and unusual names into ~/.ssh/config, and give the name of its Host entry',
    );
  const [first, ...others] = url.searchParams;
  const target =
    first && others.length === 0 && url.pathname.length <= 1 && !url.hash && parseTarget(...first);
  if (!target)
    throw new SpecError(
      'must say what to sample, by one of port=, pid=, cgroup= and container=',
      `write it as ${example}`,
    );
  return {
    kind: 'ssh',
    host: bare(url.hostname),
    user: user || null,
    sshPort: Number(url.port) || null,
    target,
  };
}

function parseInspect(text: string): ProbeSpec {
  const example = 'inspect://127.0.0.1:9229';
  const url = parseUrl(text, example);
  const isPlain = HOST.test(url.hostname) && !url.username && !url.password && url.pathname.length <= 1;
  if (!isPlain || !/^(\?(profile=(true|false)|interval=[1-9]\d{0,2}ms))?$/.test(url.search + url.hash))
    throw new SpecError(
      'takes only a host, a port, and ?profile=false or ?interval=2ms',
      `write it as ${example}`,
    );
  const profile = url.searchParams.get('profile') !== 'false';
  const intervalMs = parseInt(url.searchParams.get('interval') ?? '') || undefined;
  return {
    kind: 'inspect',
    host: bare(url.hostname),
    port: Number(url.port || 9229),
    profile,
    ...(intervalMs && { intervalMs }),
  };
}

function parseSeries(text: string): SeriesSelector[] {
  const found = [...text.matchAll(SELECTOR)];
  if (found.reduce((length, [all]) => length + all.length, 0) < text.length)
    throw new SpecError(
      'names a series that cannot be read',
      'write them as /metrics#queue_length,jobs_total{state="done"}',
    );
  return found.map(([all, metric = '', labels = '']) => ({
    text: all.replace(/,$/, '').trim(),
    metric,
    labels: Object.fromEntries(
      [...labels.matchAll(/(\w+)\s*=\s*"((?:[^"\\]|\\.)*)"/g)].map(([, name = '', value = '']) => [
        name,
        value.replace(/\\(["\\])/g, '$1'),
      ]),
    ),
  }));
}

function parsePrometheus(text: string): ProbeSpec {
  const url = parseUrl(text, 'http://user:password@host:9100/metrics');
  const series = parseSeries(/#(.*)$/s.exec(text)?.[1] ?? '');
  url.hash = '';
  // A bare "%" in a password is a "%".
  for (const part of ['username', 'password'] as const)
    url[part] = encodeURIComponent(percentDecoded(url[part]));
  return { kind: 'prometheus', url: url.href, series };
}

/** A MongoDB URL may name several hosts, so `URL` cannot parse it. */
function isMongoUrl(text: string): boolean {
  const hosts = /^[\w+]+:\/\/(?:[^@/?#]*@)?([^@/?#]+)(?:[/?][^@]*)?$/.exec(text)?.[1];
  return hosts?.split(',').every((host) => /^(?:[\w.%-]+|\[[\da-f:.]+\])(?::\d+)?$/i.test(host)) ?? false;
}

function parseSpec(text: string): ProbeSpec {
  if (text === 'server') return { kind: 'server' };
  const [, kind = '', value = ''] = /^([\w+]+):\s*(.*)$/s.exec(text) ?? [];
  if (kind === 'ssh') return parseSsh(text);
  if (kind === 'inspect') return parseInspect(text);
  if (kind === 'http' || kind === 'https') return parsePrometheus(text);
  if (kind === 'mongodb' || kind === 'mongodb+srv') {
    if (isMongoUrl(text)) return { kind: 'mongodb', url: text };
    throw new SpecError(
      'is not a valid MongoDB URL',
      'write it as mongodb://user:password@host:27017, and percent-encode any @ / ? # in a password',
    );
  }
  const target = parseTarget(kind, value);
  if (target) return target;
  throw new SpecError(
    'is not something that busload can sample',
    'use port:3000, pid:123, server, cgroup:/PATH, container:NAME, ssh://user@host?port=3000, http://host/metrics, mongodb://host or inspect://host:9229',
  );
}

export function parseProbe(name: string, spec: string): ProbeSpec {
  // Without "NAME=", what stands before a URL's own "=" is taken for the name.
  if (/:\/\/|@/.test(name) || name.length > MAX_NAME)
    throw new UsageError(
      'a probe needs a short name before what it samples',
      'write it as --probe app=port:3000',
    );
  if (RESERVED.includes(name))
    throw new UsageError(
      `a probe cannot be called "${name}": the diagnosis uses that word`,
      'call it app or db, for example',
    );
  try {
    if (spec.length > MAX_SPEC)
      throw new SpecError(`is over ${MAX_SPEC} characters long`, 'name fewer series');
    return parseSpec(spec.trim());
  } catch (error) {
    throw error instanceof SpecError ? new UsageError(`probe "${name}" ${error.message}`, error.hint) : error;
  }
}

export function parseProbes(given: Record<string, string> = {}): Record<string, ProbeSpec> {
  return Object.fromEntries(Object.entries(given).map(([name, spec]) => [name, parseProbe(name, spec)]));
}

/** Splits the values of a flag such as `--probe app=port:3000` into names and specs. */
export function namedProbes(flag: string, texts: string[] = []): Record<string, string> {
  return Object.fromEntries(
    texts.map((text): [string, string] => {
      const [, name, spec] = /^([^=:]+)=(.*)$/.exec(text) ?? [];
      if (name && spec) return [name.trim(), spec];
      throw new UsageError(`${flag} needs a name and what to sample`, `write it as ${flag} app=port:3000`);
    }),
  );
}
