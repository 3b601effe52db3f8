// Tells from an acknowledgement's arguments whether the server refused. docs/socketio.md has the same rules as a table.
import { isObject } from '../../redaction/shapes.ts';
import { codeOfError, holdsError, refusalOf } from '../common/refusal.ts';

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
  const refusal = refusalOf(first);
  if (refusal !== undefined) return refusal;
  if (isObject(first) && isErrorObject(first)) return codeOfError(first);
  if ((second ?? null) !== null) return undefined;
  // `{}` is what JSON makes of an `Error`.
  const isEmptied = isObject(first) && Object.keys(first).length === 0;
  const isError = answersErrorFirst ? isEmptied || holdsError(first) : isEmptied && args.length > 1;
  return isError ? codeOfError(first) : undefined;
}
