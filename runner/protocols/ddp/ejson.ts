// Encodes and decodes EJSON. The ejson package is not used: it clones every value twice, and throws on a custom type that nobody has registered.
// Here those stay as they travel, `{ $type, $value }`, so a journey can hand them back without knowing them.

type Fields = Record<string, unknown>;

const TAGS = new Set(['$date', '$binary', '$InfNaN', '$escape', '$flags,$regexp']);
/** Twice what MongoDB nests. What lies deeper stays as it travels, or it would overflow the stack. */
const MAX_DEPTH = 200;

/** If an object with these keys would be read as another type, returns them joined. */
function tagOf(keys: string[]): string | undefined {
  if (keys.length > 2 || !keys[0]?.startsWith('$')) return undefined;
  const tag = keys.toSorted().join();
  return TAGS.has(tag) ? tag : undefined;
}

/** Copies only when a field changes, which few do. */
function mapFields(fields: Fields, keys: string[], convert: (value: unknown) => unknown): Fields {
  let result = fields;
  for (const key of keys) {
    const value = convert(fields[key]);
    if (value === fields[key]) continue;
    if (result === fields) result = { ...fields };
    result[key] = value;
  }
  return result;
}

/** A value that `JSON.stringify` turns into the EJSON of the given one. */
export function toEjson(value: unknown): unknown {
  if (typeof value === 'number') return Number.isFinite(value) ? value : { $InfNaN: Math.sign(value) || 0 };
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(toEjson);
  if (value instanceof Date) return { $date: value.getTime() };
  if (value instanceof RegExp) return { $regexp: value.source, $flags: value.flags };
  if (value instanceof Uint8Array) return { $binary: Buffer.from(value).toString('base64') };
  if (value instanceof Promise) throw new TypeError('A promise cannot be sent: is an "await" missing?');
  const keys = Object.keys(value);
  const fields = mapFields(value as Fields, keys, toEjson);
  return tagOf(keys) ? { $escape: fields } : fields;
}

/** The value that a tagged object stands for. Undefined if the tag is malformed. */
function untagged(fields: Fields, inner: (value: unknown) => unknown): unknown {
  const { $date, $binary, $InfNaN, $regexp, $flags, $escape } = fields;
  if (typeof $date === 'number') return new Date($date);
  if (typeof $binary === 'string') return new Uint8Array(Buffer.from($binary, 'base64'));
  if (typeof $InfNaN === 'number') return $InfNaN / 0;
  if (typeof $escape === 'object' && $escape !== null && !Array.isArray($escape))
    return mapFields($escape as Fields, Object.keys($escape), inner);
  try {
    return typeof $regexp === 'string' && typeof $flags === 'string'
      ? new RegExp($regexp, $flags)
      : undefined;
  } catch {
    return undefined;
  }
}

function read(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return value;
  const inner = (child: unknown): unknown => read(child, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  const keys = Object.keys(value);
  return tagOf(keys) ? (untagged(value as Fields, inner) ?? value) : mapFields(value as Fields, keys, inner);
}

/** Decodes parsed EJSON. The app sent it, so a malformed tag stays as it is. */
export function fromEjson(value: unknown): unknown {
  return read(value, 0);
}
