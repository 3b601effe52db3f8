// Socket.IO and plain WebSockets have no error of their own, so apps refuse by convention.
import { isObject } from '../../redaction/shapes.ts';
import { wordsOf } from './words.ts';

/** The code of a refusal that has none of its own. */
const REFUSED = 'refused';
const ERROR_FIELD = /^(err|errors?|err(or)?_?(code|message|msg)|exception)$/i;
/** Also with a prefix, as in `is_success` and `isOk`. */
const SUCCESS_FIELD = /^(\w+_|is)?(ok|success|successful|succeeded)$|^(saved|stored|accepted)$/i;
const TYPE_FIELD = /^(type|event|kind|action|op|cmd|command|method|t)$/i;
const STATUS_FIELD = /^(status(_?code)?|result)$/i;
const ERROR_WORD = /^(err|error|exception|fail|failed|failure|nok|nack|unauthori[sz]ed|forbidden)$/;
const DENIAL_WORD = /^(rejected|refused|denied|invalid)$/;
/** What a gateway says, with no other sign of an error, when the server behind it has failed. */
const GATEWAY_MESSAGE =
  /^(internal server error|forbidden|too many requests|service unavailable|bad gateway|[\w ]{1,20} timed out)$/i;
const NO_ERROR = /^(0|ok|none|null|false|success)$/i;
const ENVELOPE_FIELD = /(^|_)(payload|result|response|data|body)$/i;
const CODE_FIELDS = ['code', 'errorCode', 'error', 'name', 'reason', 'message'];

/** Whether a field that is meant for an error holds one. Apps leave it null, false, 0 or empty otherwise. */
export function holdsError(value: unknown): boolean {
  if (typeof value === 'string') return value !== '' && !NO_ERROR.test(value);
  if (typeof value !== 'object' || value === null) return Boolean(value);
  return Object.keys(value).length > 0;
}

/** The code of an error as an app wrote it. It is free text at times, which the meter makes fit to store. */
export function codeOfError(error: unknown): string {
  const first: unknown = Array.isArray(error) ? error[0] : error;
  const candidates = isObject(first) ? CODE_FIELDS.map((field) => first[field]) : [first];
  const code = candidates.find((one) => typeof one === 'number' || (typeof one === 'string' && one !== ''));
  return typeof code === 'number' || typeof code === 'string' ? String(code) : REFUSED;
}

/** Such as `error`, `saveFailed`, `ValidationError` or `ERROR_FULL`. */
export function namesError(name: string): boolean {
  const words = /\s/.test(name) ? [] : wordsOf(name);
  if (words.includes('no')) return false;
  return ERROR_WORD.test(words.at(-1) ?? '') || /^err(or)?$/.test(words[0] ?? '');
}

/** The same, or such as `answers/rejected`. */
export function namesFailure(name: string): boolean {
  return namesError(name) || (!/\s/.test(name) && DENIAL_WORD.test(wordsOf(name).at(-1) ?? ''));
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === 'number' && value >= 400 && value < 600;
}

/** `{ code: 500, message }`, `{ status: false }` and a gateway's `{ message }`. In a message with a type, those may be data. */
function isBareError(reply: Record<string, unknown>): boolean {
  const { code, status, message } = reply;
  const hasType = Object.keys(reply).some((field) => TYPE_FIELD.test(field));
  if (typeof message !== 'string') return status === false && !hasType;
  return isErrorStatus(code) || status === false || (!hasType && GATEWAY_MESSAGE.test(message));
}

/** `isContents` if the object is inside an envelope. A number of `errors` is data there, as it is beside `ok: true`. */
function refusalAtTop(reply: Record<string, unknown>, isContents: boolean): string | undefined {
  let isRefusal = isBareError(reply);
  let numberIsData = isContents;
  let error: unknown;
  for (const field in reply) {
    const value = reply[field];
    if (SUCCESS_FIELD.test(field)) {
      isRefusal ||= value === false;
      numberIsData ||= value === true;
    } else if (ERROR_FIELD.test(field) && holdsError(value)) error ??= value;
    else if (typeof value === 'string')
      isRefusal ||= (TYPE_FIELD.test(field) || STATUS_FIELD.test(field)) && namesFailure(value);
    else if (/^status(_?code)?$/i.test(field) && isErrorStatus(value)) {
      isRefusal = true;
      error ??= value;
    }
  }
  if (error !== undefined && (isRefusal || !numberIsData || typeof error !== 'number'))
    return codeOfError(error === true ? reply : error);
  return isRefusal ? codeOfError(reply) : undefined;
}

/**
 * The code of the refusal that a reply is, if it is one: it has an `error` that is set, `ok: false`, `status: 'error'`,
 * or the like. Only its top level counts, and that of a `payload`, `result` or `data` in it. What lies deeper is data.
 */
export function refusalOf(reply: unknown): string | undefined {
  if (!isObject(reply)) return undefined;
  let code = refusalAtTop(reply, false);
  for (const field in reply) {
    const contents = reply[field];
    if (isObject(contents) && ENVELOPE_FIELD.test(field)) code ??= refusalAtTop(contents, true);
  }
  return code;
}

/** Whether a refusal is one only by a `status` in its contents. In a push, that tells of some other thing, such as a job. */
export function isOnlyStatus(reply: unknown): boolean {
  if (!isObject(reply)) return false;
  const withoutStatus = Object.entries(reply).map(([field, contents]) => [
    field,
    isObject(contents) && ENVELOPE_FIELD.test(field) ? { ...contents, status: undefined } : contents,
  ]);
  return refusalOf(Object.fromEntries(withoutStatus)) === undefined;
}
