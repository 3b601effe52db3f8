import { JsonCursor } from './json-cursor.ts';
import type { FileKind } from './layout.ts';
import { LIMITS, tooLarge } from './limits.ts';
import { RowStore, type Table } from './rows.ts';
import type { Source } from './source.ts';

/** By content where that is plain, since files are often misnamed. */
export function isJson({ path, text }: Source): boolean {
  const start = text.slice(0, 65_536).replace(/^(\s*\/\/.*\n)*\s*/, '');
  return /\.(json[cl]?|ndjson)$/i.test(path) || /^(\{\s*["}]|\[\s*([[{"\]]|-?[\d.]+\s*[,\]]))/.test(start);
}

/**
 * Reads an array, JSON Lines, or an object that wraps an array. Columns are the objects' keys, in order of
 * first use. For arrivals, bare values make one column, named after the key that wraps them, if any.
 */
export function readJson(source: Source, kind: FileKind, wantedKey?: string): Table {
  const rows = new RowStore(source.path);
  const columns = new Map<string, number>();
  const wrapped = findWrappedList(source, kind, wantedKey);
  const cursor = wrapped?.cursor ?? new JsonCursor(source);

  const columnOf = (key: string): number => {
    if (!columns.has(key)) columns.set(key, columns.size);
    if (columns.size > LIMITS.columns) throw tooLarge(source.path, 'columns');
    return columns.get(key)!;
  };
  const readRow = (): void => {
    const { line } = cursor;
    const cells: string[] = [];
    if (cursor.peek() === '{') {
      cursor.eachMember((key) => {
        const column = columnOf(key);
        if (cells[column] !== undefined) {
          throw cursor.fault(
            `the key ${JSON.stringify(key)} is used twice in one object`,
            'remove one of them',
          );
        }
        cells[column] = cursor.cell();
      });
    } else {
      const cell = cursor.cell();
      if (kind === 'data')
        throw cursor.fault('a row is not an object', 'write each row as { "column": "value" }');
      cells[columnOf(wrapped?.key ?? '')] = cell;
    }
    rows.add({ line, cells: Array.from(cells, (cell) => cell ?? '') });
  };

  do {
    if (cursor.peek() === '[') cursor.eachItem(readRow);
    else readRow();
    cursor.take(',');
  } while (!wrapped && cursor.peek() !== '');
  return { columns: [...columns.keys()], rows };
}

interface List {
  key: string;
  cursor: JsonCursor;
}

/** The rows of a file like `{ "users": [ … ] }`. */
function findWrappedList(source: Source, kind: FileKind, wantedKey?: string): List | undefined {
  const cursor = new JsonCursor(source);
  if (cursor.peek() !== '{' || (kind === 'data' && /\.(jsonl|ndjson)$/i.test(source.path))) return undefined;
  const lists: List[] = [];
  let members = 0;
  cursor.eachMember((key) => {
    members++;
    const inside = cursor.fork();
    if (inside.take('[') && (kind === 'arrivals' || '{]'.includes(inside.peek()))) {
      lists.push({ key, cursor: cursor.fork() });
      cursor.eachItem(() => cursor.json());
    } else cursor.json();
  });
  if (cursor.peek() !== '' || lists.length === 0) return undefined;

  if (kind === 'data') {
    if (members === 1) return lists[0];
    throw lists[0]!.cursor.fault(
      `the rows could be the list ${JSON.stringify(lists[0]!.key)}, or the whole object could be one row`,
      'keep only the list, or put the object in [ ]',
    );
  }
  const named = lists.find(({ key }) => key === wantedKey) ?? lists.find(({ key }) => key === 'arrivals');
  if (named || lists.length === 1) return named ?? lists[0];
  throw lists[0]!.cursor.fault(
    'the object holds several lists',
    `name one with --arrivals-column: ${lists.map(({ key }) => JSON.stringify(key)).join(', ')}`,
  );
}
