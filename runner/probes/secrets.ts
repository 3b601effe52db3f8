// A probe's URL may hold a password or a token.
import type { ProbeSpec } from '../core/probes.ts';

const SECRET_OPTION = /pass|secret|token|key|auth(?!source|mechanism$)|sig/i;

/** Text that is not valid percent-encoding stays as it is. */
export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** As run.json and `busload plan` show it: without a login or a query. */
export function storedProbe(spec: ProbeSpec): ProbeSpec {
  if (!('url' in spec)) return spec;
  return { ...spec, url: spec.url.replace(/^([\w+]+:\/\/)[^/?]*@/, '$1').replace(/\?.*$/s, '') };
}

/** The values that must be taken out of any message. */
export function secretsOf(spec: ProbeSpec): string[] {
  if (!('url' in spec)) return [];
  const [, login = '', query = ''] = /^[\w+]+:\/\/(?:([^/?]*)@)?[^?]*\??(.*)$/s.exec(spec.url) ?? [];
  // A login without a password is a token.
  const password = login.slice(login.indexOf(':') + 1);
  const options = [...new URLSearchParams(query)].filter(([key]) => SECRET_OPTION.test(key));
  return [...new Set([password, percentDecoded(password), ...options.map(([, value]) => value)])].filter(
    Boolean,
  );
}
