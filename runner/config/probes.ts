import { UsageError } from '../model/errors.ts';
import type { ProbeSpec } from '../model/probes.ts';

export function parseProbe(name: string, spec: string): ProbeSpec {
  const [, kind, digits] = /^(pid|port):\s*([1-9]\d{0,8})$/.exec(spec.trim()) ?? [];
  if (['generator', 'waiting', 'none', 'unknown'].includes(name)) {
    throw new UsageError(
      `a probe cannot be called "${name}": the diagnosis uses that word`,
      'call it app or db, for example',
    );
  }
  if (kind === 'pid') return { kind, pid: Number(digits) };
  if (kind === 'port' && Number(digits) < 65536) return { kind, port: Number(digits) };
  // The text is not repeated: it may be a URL with a password.
  throw new UsageError(
    `probe "${name}" is neither pid:N nor port:N`,
    `write it as --probe ${name}=port:3000`,
  );
}

/** As a run's folder holds it. */
export function storedProbe(spec: ProbeSpec): ProbeSpec {
  return spec;
}

export function secretsOf(spec: ProbeSpec): string[] {
  return 'url' in spec ? [new URL(spec.url).password].filter(Boolean) : [];
}
