// Names the kinds of file that people give in place of a table.
import { UsageError } from '../../core/errors.ts';

export const SAVE_AS_UTF8 = 'save it as UTF-8 (in a spreadsheet: "CSV UTF-8")';

const SIGNATURES: [hex: string, format: string, hint: string][] = [
  ['504b0304', 'a spreadsheet (.xlsx, .ods) or a zip archive', `unzip it, or ${SAVE_AS_UTF8}`],
  ['d0cf11e0', 'an Excel workbook (.xls)', SAVE_AS_UTF8],
  ['1f8b', 'a gzip archive', 'unpack it first'],
  ['255044462d', 'a PDF', 'export the table as CSV'],
  ['7b5c727466', 'a rich-text document', 'save it as plain text'],
];

export function refuseKnownFormats(path: string, bytes: Buffer): void {
  const firstBytes = bytes.toString('hex', 0, 8);
  const known = SIGNATURES.find(([hex]) => firstBytes.startsWith(hex));
  if (known) throw new UsageError(`${path}: this is ${known[1]}, not a text file`, known[2]);
}

export function refuseMarkup(path: string, text: string): void {
  if (/^\s*<(!doctype|html|\?xml)/i.test(text))
    throw new UsageError(`${path}: this is a web page or XML, not a table`, 'download it again as CSV');
}
