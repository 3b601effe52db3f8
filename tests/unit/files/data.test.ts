import { createHash } from 'node:crypto';
import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { readData } from '../../../runner/config/files/data.ts';
import { LIMITS } from '../../../runner/config/files/limits.ts';
import { folder, refusal, sample, save } from './scratch.ts';

type Options = Parameters<typeof readData>[1];

async function rowsOf(path: string, options?: Options): Promise<Record<string, string>[]> {
  const table = await readData(path, options);
  return Array.from({ length: table.size }, (_, index) => table.row(index));
}

test('values stay text, and the hash is that of the file', async () => {
  const table = await readData(sample('people.csv'));
  expect(table.columns).toEqual(['username', 'password', 'name', 'zip', 'born', 'balance', 'note']);
  expect(table.row(0)).toMatchObject({
    password: '007',
    balance: '1234.50',
    note: 'Likes "engines", and tea',
  });
  expect(table.row(2).note).toBe('Two\nlines');
  expect(table.sha256).toBe(
    createHash('sha256')
      .update(readFileSync(sample('people.csv')))
      .digest('hex'),
  );
  expect(() => table.row(3)).toThrow(RangeError);
});

describe('a file as people save it reads like a clean one', () => {
  const clean = 'user,pin\nZoë,007\nJosé,12\n';
  test.each<[string, string | Buffer]>([
    ['semicolons', clean.replaceAll(',', ';')],
    ['tabs', clean.replaceAll(',', '\t')],
    ['pipes', clean.replaceAll(',', '|')],
    ['a sep= line', `sep=:\n${clean.replaceAll(',', ':')}`],
    ['a BOM', `\uFEFF${clean}`],
    ['UTF-16LE', iconv.encode(clean, 'utf-16le', { addBOM: true })],
    ['UTF-16BE', iconv.encode(clean, 'utf-16be', { addBOM: true })],
    ['UTF-16LE without a BOM', iconv.encode(clean, 'utf-16le')],
    ['UTF-16BE without a BOM', iconv.encode(clean, 'utf-16be')],
    ['UTF-32', iconv.encode(clean, 'utf-32le', { addBOM: true })],
    ['Windows-1252', iconv.encode(clean, 'windows-1252')],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['empty rows', '\n,\nuser,pin\n\nZoë,007\n  \n,\nJosé,12\n,\n\n'],
    ['a title', `Test accounts\n${clean}`],
    ['a title with a comma', `Accounts, March\n\n${clean.replaceAll(',', ';')}`],
    ['a padded title', `Test accounts,\n,\n${clean}`],
    ['a long preamble', `Accounts\nfor staging\nby Ada\nnot for release\n${clean}`],
    ['export details', `Exported,2024-03-14\nBy,Ada\n\n${clean}`],
    ['comments', `# Exported: today, by Ada\n# Source: staging\n${clean}`],
    ['spaces', ' user , pin\u00A0\nZoë, 007\n José , "12"\n'],
    ['empty columns at the end', clean.replaceAll('\n', ',,\n')],
    ['a row of units', 'user,pin\n,(digits)\nZoë,007\nJosé,12\n'],
    ['a row of totals', `${clean}Total,19\n`],
    ['a code fence', `\`\`\`csv\n${clean}\`\`\`\n`],
    ['JSON under another name', '[{"user":"Zoë","pin":"007"},{"pin":12,"user":"José"}]'],
  ])('%s', async (_, content) => {
    expect(await rowsOf(save(content))).toEqual([
      { user: 'Zoë', pin: '007' },
      { user: 'José', pin: '12' },
    ]);
  });
});

test.each<[string, string, Record<string, string>[], Options?]>([
  [
    'one column',
    'word\na;b\n"c,d"\ne\nf\n',
    [{ word: 'a;b' }, { word: 'c,d' }, { word: 'e' }, { word: 'f' }],
  ],
  ['one column below a title', 'Our list\n\nemail\na@b.org\n', [{ email: 'a@b.org' }]],
  [
    'one column whose values are familiar names',
    'kind\nuser\nguest\n',
    [{ kind: 'user' }, { kind: 'guest' }],
  ],
  ['one column, by option', 'name\nDoe, Jo\n', [{ name: 'Doe, Jo' }], { delimiter: 'none' }],
  ['commas in a semicolon file', 'a;b\n1,5;2,5\n', [{ a: '1,5', b: '2,5' }]],
  [
    'a first row that could be names',
    'a,b\nuser,x\n1,2\n',
    [
      { a: 'user', b: 'x' },
      { a: '1', b: '2' },
    ],
  ],
  [
    'an empty line after every row',
    'Our kind\r\r\nuser\r\r\nx\r\r\n',
    [{ 'Our kind': 'user' }, { 'Our kind': 'x' }],
  ],
  ['a padded title in any language', 'Übersicht;;\nWer;Wo;Was\na;b;c\n', [{ Wer: 'a', Wo: 'b', Was: 'c' }]],
  ['a short row', 'a,b,c\nx\n', [{ a: 'x', b: '', c: '' }]],
  ['a quote inside a bare value', 'a,b\n5" disk,"x,y"\n', [{ a: '5" disk', b: 'x,y' }]],
  ['spaces inside quotes', 'a,b\n" x ",y\n', [{ a: ' x ', b: 'y' }]],
  [
    'an empty first cell between tabs',
    'a\tb\tc\n\t"x"\t\ny\t\tz',
    [
      { a: '', b: 'x', c: '' },
      { a: 'y', b: '', c: 'z' },
    ],
  ],
  ['a column without a name', ',name\n0,Ada\n', [{ column1: '0', name: 'Ada' }]],
  ['a header that starts with #', '#id,name\n1,Ada\n', [{ '#id': '1', name: 'Ada' }]],
  ['a row that starts with #', 'tag,n\n#a,1\n', [{ tag: '#a', n: '1' }]],
  [
    'a last row that only says Total',
    'a,n\nx,1\ny,2\nTotal,9\n',
    [
      { a: 'x', n: '1' },
      { a: 'y', n: '2' },
      { a: 'Total', n: '9' },
    ],
  ],
  ['numbers as names, by option', '2023,2024\n1,2\n', [{ 2023: '1', 2024: '2' }], { headerLine: 1 }],
  ['a header line, by option', 'x,y\na,b\nc,d\n', [{ a: 'c', b: 'd' }], { headerLine: 2 }],
  ['a delimiter, by option', 'a,b;c\n1,2;3\n', [{ 'a,b': '1,2', c: '3' }], { delimiter: ';' }],
])('reads %s', async (_, content, rows, options) => {
  expect(await rowsOf(save(content), options)).toEqual(rows);
});

test.each(['utf8', 'windows-1252'])('one accent at the end of a long file in %s', async (encoding) => {
  const table = await readData(save(iconv.encode(`name\n${'Ada\n'.repeat(80_000)}João\nBob\n`, encoding)));
  expect(table.row(80_000)).toEqual({ name: 'João' });
});

test.each(['BMI', 'MZ_twin', 'ID3', 'PAR1', 'OTTO'])(
  'a first column called %s, as a binary format begins, is text',
  async (name) => {
    for (const encoding of ['utf8', 'windows-1252']) {
      const file = save(iconv.encode(`${name},user\n21,Zoë\n`, encoding));
      expect(await rowsOf(file)).toEqual([{ [name]: '21', user: 'Zoë' }]);
    }
  },
);

test("a Qualtrics export's extra header rows are not data", async () => {
  expect((await rowsOf(sample('qualtrics.csv'))).map((row) => row.ResponseId)).toEqual(['R_a', 'R_b', 'R_c']);
});

test.each(['__proto__,constructor\nx,y\n', '[{"__proto__":"x","constructor":"y"}]'])(
  'any name is a plain column: %j',
  async (content) => {
    const [row] = await rowsOf(save(content));
    expect(Object.entries(row!)).toEqual([
      ['__proto__', 'x'],
      ['constructor', 'y'],
    ]);
  },
);

describe('JSON', () => {
  test('numbers keep their spelling, and a missing key is empty', async () => {
    expect(await rowsOf(sample('people.json'))).toMatchObject([
      { id: '9007199254740993', balance: '1234.50', admin: 'true', tags: '' },
      { id: '2', admin: 'false', tags: '["a","b"]' },
    ]);
  });

  test('files that were joined keep their marks, and text may hold a raw tab', async () => {
    const joined = save('\uFEFF{"a":"x\ty"}\n\uFEFF{"a":2}\n', 'file.jsonl');
    expect(await rowsOf(joined)).toEqual([{ a: 'x\ty' }, { a: '2' }]);
  });

  test('a wrapped list is found between stray marks', async () => {
    expect(await rowsOf(save('\uFEFF\uFEFF{"u":[{"a":1}]}\uFEFF', 'file.json'))).toEqual([{ a: '1' }]);
  });

  test("Python's NaN is empty", async () => {
    const path = save('[{"a": NaN, "b": [NaN, 1, NaN, 2, NaN], "c": NaN}]', 'file.json');
    expect(await rowsOf(path)).toEqual([{ a: '', b: '[null,1,null,2,null]', c: '' }]);
  });

  test('null is empty', async () => {
    expect((await rowsOf(sample('people.jsonl'))).map((row) => row.admin)).toEqual(['true', '']);
  });

  test.each(['{"users":[{"a":1}]}', '{"a":1}', '// note\n[{"a":1,},/* end */]'])(
    'reads %j',
    async (content) => {
      expect(await rowsOf(save(content, 'file.json'))).toEqual([{ a: '1' }]);
    },
  );
});

test.each<[string, string | Buffer, RegExp, Options?]>([
  ['an empty file', '\uFEFF \n', /is empty/],
  ['a header alone', 'user,password\n', /no data rows/],
  ['an empty array', '[]', /no data rows/],
  ['a workbook', Buffer.from('504b030414000600', 'hex'), /\.xlsx.*CSV/],
  ['a web page', '<!DOCTYPE html>\n<html>', /web page/],
  ['a rich-text document', '{\\rtf1 hunter2}', /plain text/],
  [
    'a bitmap',
    Buffer.from('424d3a0000000000000036000000280000000100000001000000010018', 'hex'),
    /not a text file/,
  ],
  ['any bytes', createHash('sha512').update('x').digest(), /not a text file/],
  ['a long row', 'user,note\r\na,"x\r\ny"\r\n\r\nb,hunter2,c\r\n', /line 5: the row has 3 values/],
  ['rows that are all too long', 'a,b\nx,hunter2,z\np,q,r\n', /line 2: the row has 3 values/],
  ['a header that lacks a name', 'user,\nada,hunter2\n', /line 2: the row has 2 values/],
  ['an unclosed quote', 'user,pin\na,1\n\nb,"hunter2\nc,3\n', /line 4: a quote is not closed/],
  ['an unclosed quote before another', 'user,pin\na,"hunter2\nb,"2"\nc,3\n', /line 2: a quote is not closed/],
  ['an unclosed quote below a title', 'List\n\nfoo,bar\na,"hunter2\n', /line 4: a quote is not closed/],
  ['an unclosed quote in the header', '"user,pin\na,hunter2\n', /line 1: a quote is not closed/],
  ['a missing header', 'ada@example.com,hunter2\nbob@example.com,x\n', /line 1: .*--data-header-line 1/],
  ['a missing header with equal cells', 'hunter2,hunter2\na,b\n', /columns 1 and 2/],
  [
    'a title or a header',
    'Full title\nhunter2, Jo\nRoe, Al\n',
    /--data-header-line 1 or --data-header-line 2/,
  ],
  ['two possible delimiters', 'a,b;c\nhunter2,2;3\n', /line 1: .*--data-delimiter/],
  ['a header line past the end', 'a\nb\n', /line 9: .*--data-header-line/, { headerLine: 9 }],
  ['a delimiter that is none', 'a\nb\n', /--data-delimiter/, { delimiter: 'ab' }],
  ['broken JSON', '[\n{"a":"x"},\n{"a":hunter2}\n]', /line 3: this is not JSON/],
  ['JSON cut short', '[{"a":"hunter2"},', /ends too early/],
  ['JSON Lines cut short', '{"a":1}\n{"a":["hunter2"', /line 2: the JSON ends too early/],
  ['a bracket too many', '[{"a":"hunter2"}]]\n[{"a":2}]', /line 1: this is not JSON/],
  ['NaN after a value', '[{"a":"hunter2" NaN,"b":2}]', /line 1: this is not JSON/],
  ['a value after NaN', '[{"a":NaN "hunter2"}]', /line 1: this is not JSON/],
  ['NaN for a key', '[{"a":"hunter2", NaN}]', /line 1: this is not JSON/],
  ['a bad escape before a tab', '[{"a":"C:\\users\\q\thunter2"}]', /line 1: text holds an escape/],
  ['a repeated key', '{"a":1}\n{"a":"hunter2","a":2}', /line 2: the key "a"/],
  ['a row that is no object', '["hunter2"]', /line 1: a row is not an object/],
  ['a list or a row', '{"count":1,"users":[{"a":"hunter2"}]}', /"users"/],
  ['endless nesting', `[{"a":${'['.repeat(100_000)}`, /nested/],
])('refuses %s, and quotes no value', async (_, content, expected, options) => {
  const message = await refusal(readData(save(content), options));
  expect(message).toMatch(expected);
  expect(message).not.toContain('hunter2');
});

test('refuses a missing file and a folder by name', async () => {
  expect(await refusal(readData(join(folder, 'gone.csv')))).toContain('gone.csv: no such file');
  expect(await refusal(readData(folder))).toContain('is a folder');
});

test('refuses a file past each limit', async () => {
  const huge = save('');
  truncateSync(huge, LIMITS.bytes + 1);
  expect(await refusal(readData(huge))).toContain('256 MiB');
  expect(await refusal(readData(save(`a\n${'x\n'.repeat(LIMITS.rows + 1)}`)))).toContain('5,000,000 rows');
  const names = Array.from({ length: LIMITS.columns + 1 }, (_, index) => `c${index}`);
  expect(await refusal(readData(save(`${names.join()}\nx\n`)))).toContain('10,000 columns');
});

test('every row of a long file is where it was', async () => {
  const rows = Array.from({ length: 3072 }, (_, index) => ({ id: String(index), name: `é${index}😀` }));
  expect(await rowsOf(save(`id,name\n${rows.map(({ id, name }) => `${id},${name}\n`).join('')}`))).toEqual(
    rows,
  );
});
