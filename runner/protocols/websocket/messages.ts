// Reads a message of an app's own protocol: what it is called, its id, and whether it is a heartbeat or a refusal.
import { decode } from '@msgpack/msgpack';
import { fits } from '../../core/patterns.ts';
import type { Plan, SocketRule } from '../../core/plan.ts';
import { isObject, parseJson } from '../../redaction/shapes.ts';
import { isWholeMessagePack } from '../common/msgpack.ts';
import { codeOfError, holdsError, namesFailure, refusalOf } from '../common/refusal.ts';
import type { Frame } from '../common/tracker.ts';

const NAME_FIELDS = ['type', 'action', 'method', 'op', 'event', 'cmd', 'command', 'kind', 't'];
const IDENTIFIER = /^(?=.*[a-z])[\w.:/$-]{1,60}$/i;
/** Fields that point at the message that is answered. They go before a reply's own id. */
const REPLY_TO_FIELD = /^(re|(in_?)?(reply|response)_?to(_?id)?)$/i;
const REQUEST_ID_FIELD =
  /^(req|request|call|correlation|invocation|transaction|tx|callback|rpc|ack)[_-]?id$/i;
const ID_FIELD = /^(id|ref|[rcmt]id|(msg|message)[_-]?id)$/i;
/** A reply may repeat it, or each side may count its own messages with it. */
const SEQUENCE_FIELD = /^seq$/i;
const HEARTBEAT = /^(_*(ping|pong|heart[_-]?beat|(keep|is|still)?[_-]?alive)(_?ack)?_*|ka|hb)$/i;
/** A text such as `ERROR disk is full`, or `-ERR` as some text protocols have it. */
const ERROR_TEXT = /^-?(ERR(OR)?|[Ee]rror(?=:|$))\b[:\s]*(.{0,200})/;
/** Some protocols end each JSON message with this character, and may put several in a frame. */
const RECORD_SEPARATOR = '\x1e';
const MAX_KIND_LENGTH = 200;
const MAX_ID_LENGTH = 200;

export interface Message {
  /** Parsed if it is JSON or MessagePack, and otherwise as it came. */
  value: unknown;
  /** Its type, as the app spells it. */
  name: string | undefined;
  /** The same for messages that are alike: the name, or else the fields, the first word, or the first byte. */
  kind: string;
  id: string | undefined;
  /** Its id may be only its sender's own count. */
  isIdSequence: boolean;
  /** The code of the refusal that it is, if it is a reply. */
  refusal: string | undefined;
  isHeartbeat: boolean;
  /** Bytes that cannot be read, so that nothing in them says where a reply ends. */
  isOpaque: boolean;
}

/** The config's rule for a socket. */
export function ruleFor(rules: Plan['websocket'], { pathname }: URL): SocketRule | undefined {
  return Object.entries(rules ?? {}).find(([pattern]) => fits(pattern, pathname))?.[1];
}

export function splitRecords(frame: Frame): Frame[] {
  const isRecords = typeof frame === 'string' && frame.endsWith(RECORD_SEPARATOR);
  return isRecords ? frame.split(RECORD_SEPARATOR).filter((record) => record !== '') : [frame];
}

function parseBytes(bytes: Uint8Array): unknown {
  const first = bytes[0] ?? 0;
  const isPackedMapOrList = (first >= 0x80 && first <= 0x9f) || (first >= 0xdc && first <= 0xdf);
  if (!isPackedMapOrList) return first === 0x7b ? parseJson(new TextDecoder().decode(bytes)) : undefined;
  try {
    return isWholeMessagePack(bytes) ? decode(bytes) : undefined;
  } catch {
    return undefined;
  }
}

function parse(frame: Frame): unknown {
  if (typeof frame !== 'string') return parseBytes(frame) ?? frame;
  return (/^\s*[[{]/.test(frame) ? parseJson(frame) : undefined) ?? frame;
}

export function fieldAt(value: unknown, path: string): unknown {
  let inner = value;
  for (const key of path.split('.'))
    inner =
      typeof inner === 'object' && inner !== null && Object.hasOwn(inner, key)
        ? Reflect.get(inner, key)
        : undefined;
  return inner;
}

function scalarText(value: unknown): string | undefined {
  const isScalar = typeof value === 'number' || (typeof value === 'string' && value !== '');
  return isScalar ? String(value).slice(0, MAX_ID_LENGTH) : undefined;
}

function ownName(value: unknown): string | undefined {
  if (!isObject(value)) return undefined;
  return NAME_FIELDS.map((field) => value[field]).find(
    (name): name is string => typeof name === 'string' && IDENTIFIER.test(name),
  );
}

/** An envelope, which holds one object, is called what that object is. */
function nameOf(value: unknown): string | undefined {
  if (Array.isArray(value))
    return value.length > 1 && isObject(value[1]) ? ownName({ type: value[0] as unknown }) : undefined;
  if (!isObject(value)) return undefined;
  const own = ownName(value);
  if (own !== undefined || 'jsonrpc' in value) return own;
  const contents = Object.values(value).filter(isObject);
  return contents.length === 1 ? ownName(contents[0]) : undefined;
}

function idFieldOf(value: unknown): string | undefined {
  if (!isObject(value)) return undefined;
  const fields = Object.keys(value);
  for (const pattern of [REPLY_TO_FIELD, REQUEST_ID_FIELD, ID_FIELD, SEQUENCE_FIELD]) {
    const field = fields.find((one) => pattern.test(one) && scalarText(value[one]) !== undefined);
    if (field !== undefined) return field;
  }
  return undefined;
}

function shapeKind(value: unknown): string {
  if (value instanceof Uint8Array) return `bytes ${value[0]}`;
  if (typeof value === 'string') return `text ${/^[a-z_]{0,30}/i.exec(value)?.[0]}`;
  const fields = isObject(value) ? Object.keys(value).slice(0, 20).sort().join() : '[]';
  return `fields ${fields.slice(0, MAX_KIND_LENGTH).replace(/\d+/g, '')}`;
}

function isHeartbeat(value: unknown, name: string | undefined): boolean {
  if (value instanceof Uint8Array) return value.length === 0;
  if (typeof value === 'string')
    return value.length < 20 && (value.trim() === '' || HEARTBEAT.test(value.trim().replaceAll('"', '')));
  if (name !== undefined) return HEARTBEAT.test(name);
  const fields = isObject(value) ? Object.keys(value) : [];
  return fields.length <= 2 && fields.some((field) => HEARTBEAT.test(field));
}

/** The code of the refusal that a parsed message is by the usual conventions. */
export function usualRefusalOf(value: unknown): string | undefined {
  if (typeof value === 'string') {
    const match = ERROR_TEXT.exec(value);
    return match ? codeOfError(match[3]) : undefined;
  }
  if (!Array.isArray(value)) return refusalOf(value);
  if (value.length > 5 || isObject(value[0])) return undefined;
  const [name] = value as unknown[];
  return typeof name === 'string' && namesFailure(name) ? codeOfError(value[1]) : refusalOf(value.at(-1));
}

function refusalIn(value: unknown, rule: SocketRule | undefined): string | undefined {
  if (rule?.error === undefined) return usualRefusalOf(value);
  const error = fieldAt(value, rule.error);
  return holdsError(error) ? codeOfError(error) : undefined;
}

/** The app under test made the frame, so it may hold anything. */
export function readMessage(frame: Frame, rule?: SocketRule): Message {
  const value = parse(frame);
  const isOpaque = value instanceof Uint8Array;
  const fields = isOpaque || typeof value === 'string' ? undefined : value;
  const name = rule?.name === undefined ? nameOf(fields) : scalarText(fieldAt(fields, rule.name));
  const idField = rule?.id ?? idFieldOf(fields);
  return {
    value,
    name,
    kind: name ?? shapeKind(value),
    id: idField === undefined ? undefined : scalarText(fieldAt(fields, idField)),
    isIdSequence: rule?.id === undefined && SEQUENCE_FIELD.test(idField ?? ''),
    refusal: refusalIn(isOpaque ? undefined : value, rule),
    isHeartbeat: isHeartbeat(value, name),
    isOpaque,
  };
}

/** How many of a message's values are looked at. A reply that repeats a field does so near its top. */
const MAX_VALUES = 200;

/** A message's fields with their values, such as `bid=84`, at any depth. Its name and its id are left out. */
export function fieldsOf({ value, name, id, isOpaque }: Message): string[] {
  if (isOpaque || typeof value !== 'object' || value === null) return [];
  const fields: string[] = [];
  const containers = [value];
  let looked = 0;
  for (const container of containers) {
    for (const key in container) {
      if (++looked > MAX_VALUES) return fields;
      const inner: unknown = Reflect.get(container, key);
      const text = scalarText(inner);
      const isOwn = text === name || (text === id && container === value) || key === 'jsonrpc';
      if (text !== undefined && !isOwn) fields.push(`${key.slice(0, MAX_ID_LENGTH)}=${text}`);
      else if (typeof inner === 'object' && inner !== null && !ArrayBuffer.isView(inner))
        containers.push(inner);
    }
  }
  return fields;
}
