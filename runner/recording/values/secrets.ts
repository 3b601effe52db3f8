// What must not be written to the file, and the environment variables that stand in for it.
import { createHash } from 'node:crypto';
import { MIN_SECRET_LENGTH, secrecyOf } from '../../redaction/secrets.ts';
import { partsSentBy } from '../capture/fields.ts';
import { eventsOf, isObject, type CapturedVisit, type Json } from '../capture/types.ts';
import { call, quote, type Variable } from '../code/code.ts';
import { REQUIRED } from '../code/helpers.ts';

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** Whether it looks like an id or a token, rather than like something that a person wrote. */
export function isMachineMade(text: string): boolean {
  if (!/^[\w+/=.~-]{8,}$/.test(text)) return false;
  if (/^[\da-f-]+$/i.test(text)) return /\d/.test(text) && /[a-f]/i.test(text);
  const turns =
    text.match(/[a-z](?=\d)|\d(?=[a-z])|[A-Z](?=[A-Z\d])|\d(?=[A-Z])|[a-z](?=[A-Z])/g)?.length ?? 0;
  return turns >= Math.max(3, text.length / 5) && /[a-z\d]/.test(text);
}

/** Whether it is machine-made and longer than the usual ids (Meteor's, MongoDB's and UUIDs), as a token is. */
function isOpaque(text: string): boolean {
  return text.length > 24 && isMachineMade(text) && !/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}

export function isSecretUnder(name: string, value: Json): boolean {
  if (typeof value !== 'string' && typeof value !== 'number') return false;
  const text = String(value);
  const secrecy = secrecyOf(name);
  if (secrecy === 'password') return text !== '';
  if (typeof value === 'number' || text.length < MIN_SECRET_LENGTH) return false;
  return secrecy === 'secret' || (secrecy === 'doubtful' && isMachineMade(text));
}

function namedSecrets(value: Json | undefined, name: string): [value: string, name: string][] {
  if (Array.isArray(value)) return value.flatMap((inner) => namedSecrets(inner, name));
  if (isObject(value)) return Object.entries(value).flatMap(([key, inner]) => namedSecrets(inner, key));
  if (typeof value !== 'string') return [];
  if (isSecretUnder(name, value)) return [[value.replace(/^(Bearer|Basic) /i, ''), name]];
  // A URL or JSON that travels as text.
  const pairs = [...value.matchAll(/(?<![\w-])([\w-]{1,40})(?:=|":\s?")([^&"\s#]+)/g)];
  const password = /^\w+:\/\/[^/@:]*:([^/@]+)@/.exec(value)?.[1];
  return [
    ...pairs.flatMap(([, key = '', text = '']) => (isSecretUnder(key, text) ? [[text, key]] : [])),
    ...(password ? [[password, 'password']] : []),
  ] as [string, string][];
}

function secretsOf(visit: CapturedVisit): [value: string, name: string][] {
  const traffic = eventsOf(visit).flatMap((event) => [
    ...Object.values(partsSentBy(event)),
    'result' in event ? event.result : undefined,
  ]);
  return [
    ...[visit.row, ...traffic].flatMap((value) => namedSecrets(value, '')),
    ...visit.passwords.map((password): [string, string] => [password, 'password']),
  ];
}

export class Secrets {
  /** What the file will ask the environment for, by the variable that holds it. */
  readonly environment = new Map<Variable, { name: string; value: string; isNew: boolean }>();
  /** Each secret, with the name that it was found under. */
  private readonly known: Map<string, string>;

  constructor(
    visits: CapturedVisit[],
    private readonly prefix: string,
    private readonly env: Record<string, string | undefined>,
    /** From the config and the environment. */
    given: string[],
  ) {
    this.known = new Map([...given.map((value) => [value, 'secret'] as const), ...visits.flatMap(secretsOf)]);
  }

  has(text: string): boolean {
    return this.known.has(text);
  }

  /** Whether text that is not known as a secret must be taken for one. */
  isSuspect(text: string): boolean {
    if (isOpaque(text) || /^eyJ[\w-]+\.[\w-]+\./.test(text)) return true;
    return [...this.known.keys()].some(
      (secret) =>
        secret.length >= MIN_SECRET_LENGTH &&
        [encodeURIComponent(secret.toWellFormed()), JSON.stringify(secret).slice(1, -1)]
          .flatMap((spelling) => [spelling, spelling.replaceAll('%20', '+')])
          .some((spelling) => text.includes(spelling)),
    );
  }

  /** The longest secret inside a text. */
  longestIn(text: string): string | undefined {
    const found = [...this.known.keys()].filter(
      (secret) => secret.length >= MIN_SECRET_LENGTH && text.includes(secret),
    );
    return found.sort((a, b) => b.length - a.length)[0];
  }

  /** Takes the secrets out of a comment or a warning, which may quote a route. */
  hide(text: string): string {
    const long = [...this.known.keys()].filter(({ length }) => length >= MIN_SECRET_LENGTH);
    return long
      .reduce((rest, secret) => rest.replaceAll(secret, '…'), text)
      .replace(/[\w-]{25,}/g, (word) => (isOpaque(word) ? '…' : word));
  }

  /** The password that has this SHA-256 digest. */
  passwordWithDigest(digest: string, visit: CapturedVisit): string | undefined {
    const candidates = [...visit.passwords, ...Object.values(visit.row), ...this.known.keys()];
    return candidates.find((password) => sha256(password) === digest);
  }

  /** The file's constant for a secret. It reads a variable that has the value already, or else a new one. */
  variableFor(value: string, hint: string): Variable {
    const taken = [...this.environment];
    const made = taken.find(([, entry]) => entry.value === value);
    if (made) return made[0];
    const own = Object.keys(this.env).find(
      (name) =>
        this.env[name] === value && /^\w+$/.test(name) && (value.length >= 8 || isSecretUnder(name, value)),
    );
    // A run keeps a variable out of its results if the name says that it is a secret.
    const kind = (this.known.get(value) ?? hint).replace(/^resume$/, 'token');
    const words = `${this.prefix} ${kind} ${secrecyOf(`_${kind}`) ? '' : 'secret'}`;
    const stem = (words.toUpperCase().match(/[A-Z][A-Z\d]*/g) ?? []).join('_');
    let name = own ?? stem;
    for (let nth = 2; taken.some(([, entry]) => entry.name === name); nth++) name = `${stem}_${nth}`;
    const variable = {
      hint: name,
      value: call(REQUIRED, 'process.env', quote(name)),
      isGlobal: true,
      isPinned: true,
    };
    this.environment.set(variable, { name, value, isNew: name !== own });
    return variable;
  }
}
