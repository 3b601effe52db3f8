import { isUtf8 } from 'node:buffer';
import { UsageError } from '../../core/errors.ts';

const SAVE_AS_UTF8 = 'save it as UTF-8 (in a spreadsheet: "CSV UTF-8")';

const SIGNATURES: [hex: string, what: string, hint: string][] = [
  ['504b0304', 'a spreadsheet (.xlsx, .ods) or a zip archive', `unzip it, or ${SAVE_AS_UTF8}`],
  ['d0cf11e0', 'an Excel workbook (.xls)', SAVE_AS_UTF8],
  ['1f8b', 'a gzip archive', 'unpack it first'],
  ['255044462d', 'a PDF', 'export the table as CSV'],
  ['7b5c727466', 'a rich-text document', 'save it as plain text'],
];

// UTF-32 comes first: its little-endian mark starts like UTF-16's.
const BYTE_ORDER_MARKS: [hex: string, encoding: string][] = [
  ['fffe0000', 'utf-32le'],
  ['0000feff', 'utf-32be'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
];

/** The text of a file in any Unicode encoding or in Windows-1252, with no BOM and with `\n` for every line end. */
export async function decode(bytes: Buffer, path: string): Promise<string> {
  const start = bytes.toString('hex', 0, 8);
  const binary = SIGNATURES.find(([hex]) => start.startsWith(hex));
  if (binary) throw new UsageError(`${path}: this is ${binary[1]}, not a text file`, binary[2]);

  const wide = BYTE_ORDER_MARKS.find(([hex]) => start.startsWith(hex))?.[1] ?? unmarkedUtf16(bytes);
  let text: string;
  if (wide) text = await convert(bytes, wide);
  else if (isUtf8(bytes)) text = bytes.toString('utf8');
  else text = await convert(bytes, 'windows-1252');

  if (isBinary(text)) throw new UsageError(`${path}: this is not a text file`, SAVE_AS_UTF8);
  if (/^\s*<(!doctype|html|\?xml)/i.test(text)) {
    throw new UsageError(`${path}: this is a web page or XML, not a table`, 'download it again as CSV');
  }
  if (!wide && !isUtf8(bytes)) checkWindows1252(bytes, text, path);
  return text.replace(/^\uFEFF+/, '').replace(/\r\n?/g, '\n');
}

async function convert(bytes: Buffer, encoding: string): Promise<string> {
  const { default: iconv } = await import('iconv-lite');
  return iconv.decode(bytes, encoding);
}

/** Separators, digits and Latin letters leave a zero in the same half of each UTF-16 unit. */
function unmarkedUtf16(bytes: Buffer): string | undefined {
  const units = Math.min(bytes.length >> 1, 2048);
  let first = 0;
  let second = 0;
  for (let unit = 0; unit < units; unit++) {
    if (bytes[2 * unit] === 0) first++;
    if (bytes[2 * unit + 1] === 0) second++;
  }
  if (Math.max(first, second) < Math.max(2, units / 20)) return undefined;
  if (second > 3 * first) return 'utf-16le';
  return first > 3 * second ? 'utf-16be' : undefined;
}

function isBinary(text: string): boolean {
  const start = text.slice(0, 4096);
  const controls = start.match(/[^\P{Cc}\t\n\r]/gu)?.length ?? 0;
  return controls > Math.max(4, start.length / 20);
}

/** Nearly any bytes decode as Windows-1252, so look for signs that they are something else. */
function checkWindows1252(bytes: Buffer, text: string, path: string): void {
  const lineOf = (at: number): number => text.slice(0, at).split(/\r\n?|\n/).length;
  let westernLetters = 0;
  let foreignLetters = 0;
  let foreignAt = 0;
  let utf8Runs = 0;
  let otherRuns = 0;
  let otherAt = 0;
  // One character a byte, so a place in the text is a place in the bytes.
  for (const { 0: run, index } of text.matchAll(/\P{ASCII}+/gu)) {
    if (run.length > 1 && isUtf8(bytes.subarray(index, index + run.length))) utf8Runs++;
    else if (otherRuns++ === 0) otherAt = index;
    if (run.includes('\uFFFD') || (run.length >= 4 && /[^äöüßéèêàçñåæø€£§°–—‘’“”…]/i.test(run))) {
      if (foreignLetters === 0) foreignAt = index;
      foreignLetters += run.length;
    } else westernLetters += run.length;
    if (utf8Runs + otherRuns > 100_000) break;
  }
  if (foreignLetters > westernLetters) {
    throw new UsageError(
      `${path}, line ${lineOf(foreignAt)}: the text is not UTF-8, UTF-16 or Windows-1252`,
      SAVE_AS_UTF8,
    );
  }
  if (utf8Runs > otherRuns / 20 || text.startsWith('ï»¿')) {
    throw new UsageError(
      `${path}, line ${lineOf(otherAt)}: this line is not UTF-8, though others are`,
      SAVE_AS_UTF8,
    );
  }
}
