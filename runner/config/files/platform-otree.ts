// oTree's exports. "All apps" has a row for each participant, an app's own a row for each of their rounds, and
// "Page times" one for each of their pages.
import { cellAt, columnFinder, type Exclusion, type Platform, SAMPLE_ROWS } from './platform.ts';

const NEVER_CAME: Exclusion = { what: 'oTree participants who never came' };
const BOTS: Exclusion = { what: 'oTree bots' };
const DEMOS: Exclusion = { what: 'oTree demo sessions', isFallback: true };

/** pandas writes a column of whole numbers with `.0` if it has gaps. */
const YES = /^(1(\.0)?|true)$/i;
const NO = /^(0(\.0)?|false)$/i;

/** From version 5 on, the page times have this row for the moment at which a participant opened the link. */
const OPENING_PAGE = 'InitializeParticipant';

export const otree: Platform = ({ columns, rows }) => {
  const find = columnFinder([columns]);
  const code = find('participantcode');
  const seat = find('participantidinsession');
  const session = find('sessioncode', 'sessionid');
  const started = find('participanttimestarted');
  const page = find('pagename');
  const isPageTimes = (code ?? seat) !== undefined && page !== undefined && find('pageindex') !== undefined;
  if (started === undefined && !isPageTimes) return undefined;

  const visited = find('participantvisited');
  const bot = find('participantisbot');
  const demo = find('sessionisdemo');
  const hasOpenings = rows.first(SAMPLE_ROWS).some(({ cells }) => cellAt(cells, page) === OPENING_PAGE);
  return {
    startColumn: started ?? find('epochtimecompleted', 'epochtime', 'timestamp'),
    sessionColumn: session,
    exclusionOf(cells) {
      if (NO.test(cellAt(cells, visited))) return NEVER_CAME;
      if (YES.test(cellAt(cells, bot))) return BOTS;
      return YES.test(cellAt(cells, demo)) ? DEMOS : undefined;
    },
    participantOf(cells) {
      if (cellAt(cells, code) !== '') return cellAt(cells, code);
      const place = [cellAt(cells, session), cellAt(cells, seat)];
      return place.includes('') ? undefined : place.join(' ');
    },
    caveat:
      started === undefined && !hasOpenings
        ? 'these page times say when people left their first page, not when they came; the "All apps" export has that'
        : undefined,
  };
};
