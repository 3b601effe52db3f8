// Tells from an acknowledgement's arguments whether the server refused.
import { isObject } from '../../redaction/shapes.ts';
import { codeOfError, holdsError, namesError, namesFailure, refusalOf } from '../common/refusal.ts';
import { repeatsName } from '../common/words.ts';

/** `error`, `ERR_FULL`, `TypeError: …` or `Invalid answer`, and not a sentence that only mentions an error. */
const ERROR_TEXT =
  /^((error|exception)(:|$)|err(or)?(_|$)|(\w+[_.:-])?(fail|failed|failure|nok|nack|rejected|refused|denied|unauthori[sz]ed|forbidden)$|(invalid|failed to|not[ _-](found|allowed|authori[sz]ed))(\b|_))/i;
const ERROR_CLASS = /^\w*(Error|Exception)(:|$)/;
const BARE_WORD = /^(err|error|fail|failed|failure)$/i;
const MAX_TESTED = 100;

/** An `Error` as apps write it out. JSON alone drops its message and its stack, and leaves at most a system's `errno`. */
function isErrorObject(value: Record<string, unknown>): boolean {
  const { name, message, stack, errno } = value;
  const hasErrorName = typeof name === 'string' && ERROR_CLASS.test(name);
  return errno !== undefined || (typeof message === 'string' && (hasErrorName || typeof stack === 'string'));
}

/** After `false`, a single word may be a result, since some apps put `false` where the error would be. */
function isReason(value: unknown): boolean {
  if (isObject(value)) return isErrorObject(value) || refusalOf(value) !== undefined || 'reason' in value;
  return (
    typeof value === 'string' && (/\S \S/.test(value) || /^[A-Z_]{4,}$/.test(value) || namesFailure(value))
  );
}

/** Whether it answers as Node's callbacks do on success: `ack(null, result)`. */
export function isErrorFirst(args: readonly unknown[]): boolean {
  return args.length > 1 && (args[0] ?? null) === null;
}

/** The refusal's code, if it is one. `answersErrorFirst` if this event has been answered with `ack(null, result)` before. */
export function refusalOfAck(args: readonly unknown[], answersErrorFirst: boolean): string | undefined {
  const [first, second] = args;
  if (isErrorFirst(args)) return refusalOf(second);
  if (
    typeof first === 'string' &&
    [ERROR_TEXT, ERROR_CLASS].some((one) => one.test(first.slice(0, MAX_TESTED)))
  )
    return codeOfError(BARE_WORD.test(first) ? (second ?? first) : first);
  if (first === false && isReason(second)) return codeOfError(second);
  const refusal = refusalOf(first);
  if (refusal !== undefined) return refusal;
  if (isObject(first) && isErrorObject(first)) return codeOfError(first);
  if ((second ?? null) !== null) return undefined;
  // `{}` is what JSON makes of an `Error`.
  const isEmptied = isObject(first) && Object.keys(first).length === 0;
  const isError = answersErrorFirst ? isEmptied || holdsError(first) : isEmptied && args.length > 1;
  return isError ? codeOfError(first) : undefined;
}

/** The code of the refusal that one of the server's events is, if it follows the client's event `sent`. */
export function refusalOfEvent([name, payload]: readonly unknown[], sent: string): string | undefined {
  if (typeof name !== 'string') return undefined;
  // An `offer:rejected` may be another player's move.
  if (namesError(name)) return codeOfError(payload);
  return repeatsName(sent, name) ? refusalOf(payload) : undefined;
}
