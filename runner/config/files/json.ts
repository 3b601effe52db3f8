import { cellOf, type JsonValue, type MemberList, outlineObject, scanJsonRows } from './json-scan.ts';
import type { FileKind } from './layout.ts';
import { LIMITS, tooLarge } from './limits.ts';
import { RowStore, type Table } from './rows.ts';
import { faultAt, type TextFile } from './text-file.ts';

/** Goes by the content as well as the name, since files are often misnamed. */
export function isJson({ path, text }: TextFile): boolean {
  const start = text.slice(0, 65_536).replace(/^(\s*\/\/.*\n)*\s*/, '');
  return /\.(json[cl]?|ndjson)$/i.test(path) || /^(\{\s*["}]|\[\s*([[{"\]]|-?[\d.]+\s*[,\]]))/.test(start);
}

/**
 * Reads an array, JSON Lines, or an object that wraps an array. Columns are the objects' keys, in order of
 * first use. For arrivals, bare values make one column, named after the key that wraps them, if any.
 */
export function readJson(source: TextFile, kind: FileKind, wantedKey?: string): Table {
  const rows = new RowStore(source.path);
  const columns = new Map<string, number>();
  const wrapped = findWrappedList(source, kind, wantedKey);

  const columnOf = (key: string): number => {
    if (!columns.has(key)) columns.set(key, columns.size);
    if (columns.size > LIMITS.columns) throw tooLarge(source.path, 'columns');
    return columns.get(key)!;
  };
  scanJsonRows(source, wrapped, (row) => {
    const cells: string[] = [];
    if (row.token === '{') {
      for (const member of membersOf(row, kind, wrapped)) {
        const column = columnOf(member.key!);
        if (cells[column] !== undefined) {
          const problem = `the key ${JSON.stringify(member.key)} is used twice in one object`;
          throw faultAt(source.path, member.line, problem, 'remove one of them');
        }
        cells[column] = cellOf(member);
      }
    } else if (kind === 'arrivals') {
      cells[columnOf(wrapped?.key ?? '')] = cellOf(row);
    } else {
      throw faultAt(
        source.path,
        row.line,
        'a row is not an object',
        'write each row as { "column": "value" }',
      );
    }
    rows.add({ line: row.line, cells: Array.from(cells, (cell) => cell ?? '') });
  });
  return { columns: [...columns.keys()], subheaders: [], rows };
}

/** A row's members, from inside the object that a platform wraps them in. */
function membersOf({ children = [] }: JsonValue, kind: FileKind, list: MemberList | undefined): JsonValue[] {
  const objects = children.filter(({ token }) => token === '{');
  // Older LimeSurvey: { "responses": [{ "17": { "id": "17", … } }] }
  const isNumbered =
    list?.key === 'responses' && children.length === 1 && /^\d+$/.test(objects[0]?.key ?? '');
  if (isNumbered) return objects[0]!.children!;
  // Qualtrics: { "responseId": "R_…", "values": { "startDate": … } }. A journey gets `values` as JSON.
  const id = kind === 'arrivals' ? children.find(({ key }) => key === 'responseId') : undefined;
  const values = id && objects.find(({ key }) => key === 'values');
  return values ? [id, ...values.children!.filter(({ key }) => key !== id.key)] : children;
}

/** The list that holds the rows of a file like `{ "users": [ … ] }`. */
function findWrappedList(source: TextFile, kind: FileKind, wantedKey?: string): MemberList | undefined {
  if (kind === 'data' && /\.(jsonl|ndjson)$/i.test(source.path)) return undefined;
  const outline = outlineObject(source);
  const lists = outline?.lists.filter((list) => kind === 'arrivals' || list.holdsObjects) ?? [];
  const [first] = lists;
  if (!outline || !first) return undefined;

  if (kind === 'data') {
    if (outline.members === 1) return first;
    throw faultAt(
      source.path,
      first.line,
      `the rows could be the list ${JSON.stringify(first.key)}, or the whole object could be one row`,
      'keep only the list, or put the object in [ ]',
    );
  }
  const named = lists.find(({ key }) => key === wantedKey) ?? lists.find(({ key }) => key === 'arrivals');
  if (named || lists.length === 1) return named ?? first;
  throw faultAt(
    source.path,
    first.line,
    'the object holds several lists',
    `name one with --arrivals-column: ${lists.map(({ key }) => JSON.stringify(key)).join(', ')}`,
  );
}
