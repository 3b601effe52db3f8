// Recognises column names and cell values, for finding a file's header and columns.
/** Columns that hold when a person started, best first, as `keyOf` spells them. */
export const START_NAMES = [
  'accepttime', // Mechanical Turk
  'startdate', // Qualtrics
  'startedat', // Prolific
  'starteddatetime', // Prolific, older exports
  ...'acceptedat starttime startdatetime starttimestamp started start'.split(' '),
  ...'arrivaltime arrivedat arrived arrivals arrival'.split(' '),
  // LimeSurvey, in English, German, French, Spanish and Portuguese
  ...'datestarted datumgestartet datedelancement fechadeinicio datadeinício'.split(' '),
  'participanttimestarted', // oTree
];

/** Columns that hold some time, which may or may not be the start. */
export const TIME_NAMES = [
  ...'timestamp timestamps datetime time times date dates createdat offset epoch ts t'.split(' '),
  ...'seconds second secs sec s milliseconds millis ms minutes hours'.split(' '),
];

const FAMILIAR = new Set([
  ...START_NAMES,
  ...TIME_NAMES.filter((name) => name.length > 2),
  ...'id key code token login user username userid workerid participantid password pass pwd'.split(' '),
  ...'name firstname lastname fullname email emailaddress mail phone address city zip country'.split(' '),
  ...'age role group status url query term title answer comment note value amount'.split(' '),
  ...'responseid submitdate datesubmitted participantcode sessioncode'.split(' '),
]);

/** A column's name as it is given to users: without the spaces and invisible marks around it. */
export function cleanName(cell: string): string {
  return cell
    .replace(/[\u200B\uFEFF]/g, '')
    .trim()
    .normalize('NFC');
}

/** One spelling for `StartDate`, `start_date` and `Start Date (UTC)`. */
export function keyOf(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/(?<=\S) ?[([][^()[\]]*[)\]]\s*$|[ _](utc|gmt|ms|s|secs?|seconds)\s*$/, '')
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** How many of these cells are names that columns often have. */
export function familiarNames(cells: string[]): number {
  return cells.filter((cell) => cell.length < 60 && FAMILIAR.has(keyOf(cell))).length;
}

/** A number, a date, a time, an email address or a URL: what a column holds, but is seldom called. */
export function looksLikeValue(cell: string): boolean {
  const start = cell.slice(0, 200);
  return /^[-+]?\d[\d\s.,/-]*$|\d:\d\d|^[^\s@]+@[^\s@]+\.\w+$|^https?:\/\//.test(start);
}

export function isTotalsLabel(cell: string): boolean {
  return /^((grand )?totals?|sum):?$/i.test(cell);
}

export function isComment(cell: string): boolean {
  return /^(#|\/\/) /.test(cell);
}
