// The expressions for values that Meteor's client encodes: EJSON's types, and the digests of passwords.
import { isObject, type JsonObject } from '../capture/types.ts';
import { call, object, property, quote, type Code } from '../code/code.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope } from '../values/scope.ts';
import { isEjson, varies, type Slot } from '../values/origins.ts';
import type { Secrets } from '../values/secrets.ts';
import { inside } from '../values/slots.ts';

/** Longer binary values are replaced by as many zeros, so that the file stays readable. */
const MAX_BINARY_BYTES = 1000;

/** The plain password behind Meteor's `{ digest, algorithm }`, if it is known for every visit. */
export function plainPassword(slot: Slot, secrets: Secrets): Slot | undefined {
  const samples = slot.samples.flatMap((sample) => {
    const { digest, algorithm, ...rest } = isObject(sample.value) ? sample.value : ({} as JsonObject);
    const isHashed = typeof digest === 'string' && algorithm === 'sha-256' && Object.keys(rest).length === 0;
    const value = isHashed ? secrets.passwordWithDigest(digest, sample.visit) : undefined;
    return value === undefined ? [] : [{ ...sample, value }];
  });
  if (samples.length < slot.samples.length) return undefined;
  return { ...slot, samples, name: 'password', isSecret: true };
}

function writeEjson(
  slot: Slot<JsonObject>,
  first: JsonObject,
  scope: ReplayScope,
  values: ValueWriter,
): Code {
  const part = (key: string): Slot => ({
    ...inside(slot, key, (value) => value[key] ?? ''),
    where: slot.where,
  });
  if ('$date' in first) return call('new Date', values.value(part('$date')));
  if ('$regexp' in first)
    return call('new RegExp', values.value(part('$regexp')), values.value(part('$flags')));
  if ('$InfNaN' in first) return String(Number(first.$InfNaN) * Infinity);
  if (isObject(first.$escape)) {
    const escaped = part('$escape') as Slot<JsonObject>;
    const field = (key: string): Code =>
      property(key, values.value(inside(escaped, key, (value) => value[key])));
    return object(Object.keys(first.$escape).map(field));
  }
  const bytes = Buffer.from(typeof first.$binary === 'string' ? first.$binary : '', 'base64');
  if (bytes.length <= MAX_BINARY_BYTES && !varies(slot.samples) && !slot.isSecret)
    return call('Uint8Array.from', call('Buffer.from', quote(bytes.toString('base64')), "'base64'"));
  scope.warn(slot, 'is bytes that are not kept; a replay sends as many zeros');
  return `new Uint8Array(${bytes.length})`;
}

export function writeEncoded(
  slot: Slot<JsonObject>,
  scope: ReplayScope,
  values: ValueWriter,
): Code | undefined {
  const first = slot.samples[0]?.value;
  if (first && isEjson(first)) return writeEjson(slot, first, scope, values);
  const password = plainPassword(slot, scope.secrets);
  return password && call('ddp.digest', values.value(password));
}
