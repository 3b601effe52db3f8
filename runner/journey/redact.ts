// Takes passwords and tokens out of DDP messages and source lines that will be stored.
import { scrubber, type Scrub } from './scrub.ts';

const HIDDEN = '<secret>';
const SECRET =
  /passw|passphrase|^pass$|^pwd$|^pin$|^otp$|secret|token|digest|^resume$|bcrypt|credential|authoriz|api.?key|private.?key|cookie|session.?id|^session$|^services$/i;
/** Calls whose parameters are secrets by position, with no name to tell by. */
const SECRET_CALL = /passw|log.?in|sign.?(in|up)|register|createUser|verify|auth|token|secret|2fa|otp/i;
/** Shorter values would also match ordinary text. They are still hidden where they stand. */
const MIN_REPEATED = 6;

function redact(value: unknown, found: string[], isSecret = false): unknown {
  if (typeof value === 'string' && isSecret && value.length >= MIN_REPEATED) found.push(value);
  if (typeof value !== 'object' || value === null) return isSecret && value !== null ? HIDDEN : value;
  if (Array.isArray(value)) return value.map((item) => redact(item, found, isSecret));
  const { method, name } = value as Record<string, unknown>;
  const call = method ?? name;
  const hidesParams = typeof call === 'string' && SECRET_CALL.test(call);
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      redact(inner, found, isSecret || SECRET.test(key) || (hidesParams && key === 'params')),
    ]),
  );
}

/** `hide` takes the secrets that were found, in `texts` or `earlier`, out of any other text. */
export function redactMessages(texts: string[], earlier: string[]): { texts: string[]; hide: Scrub } {
  const found: string[] = [];
  const clean = (text: string): string => {
    try {
      return JSON.stringify(redact(JSON.parse(text), found));
    } catch {
      return `(${text.length} characters that are not JSON)`;
    }
  };
  earlier.forEach(clean);
  return { texts: texts.map(clean), hide: scrubber(found) };
}

/** What a line types is left out, since it may be a password; and any text on a line that speaks of secrets. */
export function redactSource(line: string): string {
  const text = /(['"`])(?:(?!\1)[^\\]|\\.)*\1/g;
  const from = /\.(fill|type|pressSequentially|insertText)\(|\b(login|createUser|signIn)\w*\(/i.exec(
    line,
  )?.index;
  const keep = from ?? (/passw|secret|token|api.?key|authoriz/i.test(line) ? 0 : line.length);
  return line.slice(0, keep) + line.slice(keep).replace(text, '$1…$1');
}
