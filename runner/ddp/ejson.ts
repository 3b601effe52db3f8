// Not the ejson package: it clones every value twice, and throws on a custom type that nobody has registered.
// Here those stay as they travel, `{ $type, $value }`, so a journey can hand them back without knowing them.

type Fields = Record<string, unknown>;

const TAGS = new Set(['$date', '$binary', '$InfNaN', '$escape', '$flags,$regexp']);

/** The keys of an object that would be read as another type. */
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

/** What `JSON.stringify` turns into EJSON. */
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

/** What parsed EJSON stands for. The app sent it, so a malformed tag stays as it is. */
export function fromEjson(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(fromEjson);
  const fields = value as Fields;
  const keys = Object.keys(fields);
  try {
    switch (tagOf(keys)) {
      case '$date':
        return new Date(fields.$date as number);
      case '$binary':
        return new Uint8Array(Buffer.from(fields.$binary as string, 'base64'));
      case '$InfNaN':
        return (fields.$InfNaN as number) / 0;
      case '$flags,$regexp':
        return new RegExp(fields.$regexp as string, fields.$flags as string);
      case '$escape':
        return mapFields(fields.$escape as Fields, Object.keys(fields.$escape as Fields), fromEjson);
      default:
    }
  } catch {
    return value;
  }
  return mapFields(fields, keys, fromEjson);
}
