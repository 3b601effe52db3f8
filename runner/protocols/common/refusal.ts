// Socket.IO and plain WebSockets have no error of their own, so apps refuse by convention.
import { isObject } from '../../redaction/shapes.ts';

/** The code of a refusal that has none of its own. */
const REFUSED = 'refused';
const ERROR_FIELD = /^(err|errors?|err(or)?_?(code|message|msg)|exception)$/i;
/** Also with a prefix, as in `is_success` and `isOk`. */
const SUCCESS_FIELD = /^(\w+_|is)?(ok|success|successful|succeeded)$|^(saved|stored|accepted)$/i;
const STATUS_FIELD = /^(status(_?code)?|type|event|kind|result)$/i;
const FAILURE_WORD =
  /^(\w+[_.:-])?(err|error|exception|fail|failed|failure|nok|nack|rejected|refused|denied|unauthorized|forbidden)$/i;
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

function isFailureStatus(field: string, value: unknown): boolean {
  if (typeof value === 'string') return FAILURE_WORD.test(value);
  return /^status/i.test(field) && typeof value === 'number' && value >= 400 && value < 600;
}

/** `isContents` if the object is inside an envelope. A number of `errors` is data there, as it is beside `ok: true`. */
function refusalAtTop(reply: Record<string, unknown>, isContents: boolean): string | undefined {
  let isRefusal = false;
  let numberIsData = isContents;
  let error: unknown;
  for (const field in reply) {
    const value = reply[field];
    if (SUCCESS_FIELD.test(field)) {
      isRefusal ||= value === false;
      numberIsData ||= value === true;
    } else if (ERROR_FIELD.test(field) && holdsError(value)) error ??= value;
    else if (STATUS_FIELD.test(field) && isFailureStatus(field, value)) {
      isRefusal = true;
      if (typeof value === 'number') error ??= value;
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
