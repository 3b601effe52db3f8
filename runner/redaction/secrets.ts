// The one list of names that secrets go by: in the environment, a config, a row, a query or a message.

/** A `password` is a secret however short. A `doubtful` name is often used for ordinary values too. */
export type Secrecy = 'password' | 'secret' | 'doubtful';

/** Tested against the name in snake case, so that `adminPass`, `ADMIN_PASS` and `admin-pass` are one. */
const NAMES: [Secrecy, RegExp][] = [
  ['password', /passw|passphrase|passcode|(^|_)(pass|pwd?|pin|otp)$/],
  ['secret', /secret|token|credential|authoriz|cookie|session_?id|signature|[cx]srf|bcrypt/],
  [
    'secret',
    /(api|access|private|auth|login)_?key|_key$|(^|_)(jwt|auth|sid|dsn)$|^(resume|digest|sig|services)$/,
  ],
  ['doubtful', /^(key|code|session|ticket)$/],
];

/** Shorter values under a secret's name are mostly switches, and too common to be looked for inside other text. */
export const MIN_SECRET_LENGTH = 6;

export function secrecyOf(name: string): Secrecy | undefined {
  const snake = name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_');
  return NAMES.find(([, pattern]) => pattern.test(snake))?.[0];
}

/** The strings in a value whose keys are names of secrets, and the passwords in its URLs. */
export function secretsIn(value: unknown, secrecy?: Secrecy): string[] {
  if (typeof value === 'string') {
    const password = /^\w[\w+.-]*:\/\/[^/@:]*:([^/@]+)@/.exec(value)?.[1];
    if (!secrecy) return password ? [password] : [];
    // "Bearer abc" must also be found as "abc".
    const found = [value, value.replace(/^(Bearer|Basic) /i, '')];
    return found.filter((secret) => secrecy === 'password' || secret.length >= MIN_SECRET_LENGTH);
  }
  if (typeof value !== 'object' || value === null) return [];
  // The shell's PWD is the working folder.
  return Object.entries(value).flatMap(([key, inner]) =>
    key === 'PWD' && value === process.env ? [] : secretsIn(inner, secrecyOf(key) ?? secrecy),
  );
}
