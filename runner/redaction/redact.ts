// Takes passwords and tokens out of JSON messages and source lines that will be stored.
import { scrubber, type Scrub } from './scrub.ts';
import { MIN_SECRET_LENGTH, secrecyOf } from './secrets.ts';

const HIDDEN = '<secret>';
/** Calls whose parameters are secrets by position, with no name to tell by. */
const SECRET_CALL = /passw|log.?in|sign.?(in|up)|register|createUser|verify|auth|token|secret|2fa|otp/i;

const TYPE_KEY = /^(type|action|op|event|cmd|command|operationName|query)$/;

/** Socket.IO puts a packet's type, namespace and id before its JSON. */
const PACKET_HEAD = /^\d(\d+-)?(\/[^,?]*,)?\d*(?=[[{]|$)/;

/** Of the doubtful names only `session` counts: in a message, its value may let its holder take over the connection. */
function isSecretName(name: string): boolean {
  const secrecy = secrecyOf(name);
  return secrecy === 'doubtful' ? name === 'session' : secrecy !== undefined;
}

/** Returns the value with its secrets hidden, and adds those secrets to `found`. */
function redact(value: unknown, found: string[], isSecret = false): unknown {
  if (typeof value === 'string' && isSecret && value.length >= MIN_SECRET_LENGTH) found.push(value);
  if (typeof value !== 'object' || value === null) return isSecret && value !== null ? HIDDEN : value;
  if (Array.isArray(value)) {
    // An event is a list of its name and its parameters.
    const isSecretCall = typeof value[0] === 'string' && SECRET_CALL.test(value[0]);
    return value.map((item, index) => redact(item, found, isSecret || (isSecretCall && index > 0)));
  }
  const { method, name } = value as Record<string, unknown>;
  const call = method ?? name;
  const hidesParams = typeof call === 'string' && SECRET_CALL.test(call);
  // A message of the app's own, or a GraphQL request, has its parameters beside the field that says what it is.
  const [typeKey] =
    Object.entries(value).find(
      ([key, inner]) => TYPE_KEY.test(key) && typeof inner === 'string' && SECRET_CALL.test(inner),
    ) ?? [];
  const hides = (key: string): boolean =>
    (hidesParams && key === 'params') || (typeKey !== undefined && (key !== typeKey || key === 'query'));
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      redact(inner, found, isSecret || isSecretName(key) || hides(key)),
    ]),
  );
}

/** `hide` takes the secrets that were found, in `texts` or `earlier`, out of any other text. */
export function redactMessages(texts: string[], earlier: string[]): { texts: string[]; hide: Scrub } {
  const found: string[] = [];
  const clean = (text: string): string => {
    try {
      const head = PACKET_HEAD.exec(text)?.[0] ?? '';
      return head === text ? head : head + JSON.stringify(redact(JSON.parse(text.slice(head.length)), found));
    } catch {
      return `(${text.length} characters that are not JSON)`;
    }
  };
  earlier.forEach(clean);
  return { texts: texts.map(clean), hide: scrubber(found) };
}

const LITERAL = /(['"`])(?:(?!\1)[^\\]|\\.)*\1/g;
/** Up to where a call's arguments begin to be values: what is typed, or what follows a method's or a route's name. */
const BEFORE_VALUES =
  /\.(fill|type|pressSequentially|insertText)\(|\b(login|createUser|signIn)\w*\(|\.(call|emit|apply|subscribe|get|post|put|patch|request)(<[^(]*>)?\([^,]*,/i;

/** Hides the string literals that a line types or sends, or all of its literals if it has the name of a secret. */
export function redactSource(line: string): string {
  const values = BEFORE_VALUES.exec(line);
  const words = line.match(/[\w-]+/g) ?? [];
  const keptIfNoCall = words.some(isSecretName) ? 0 : line.length;
  const keep = values ? values.index + values[0].length : keptIfNoCall;
  return line.slice(0, keep) + line.slice(keep).replace(LITERAL, '$1…$1');
}
