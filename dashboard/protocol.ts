// What passes between the dashboard's server and its own page. Internal.
import type { Comparison } from '../runner/core/comparison.ts';
import type { Objection } from '../runner/core/control.ts';
import type { VisitRecord } from '../runner/core/evidence.ts';
import type { ProfileView } from '../runner/core/probes.ts';
import type { Study } from '../runner/core/study.ts';
import type { Trend } from '../runner/core/trend.ts';
import type { Archive, Cells, PastRun, RunView } from '../runner/core/view.ts';

/** Whether a page may steer. It is `locked` for one that was opened without the token. */
export type ControlAccess = 'open' | 'locked' | 'none';

/** The mode that a page starts in. The HTML carries it as JSON, in the element with `START_ID`. */
export type Start =
  | { mode: 'live'; control: ControlAccess }
  | { mode: 'history' }
  | { mode: 'report'; archive: Archive }
  | { mode: 'study'; study: Study };

export const START_ID = 'start';

export const HEARTBEAT_MS = 2000;

/** The page calls `received` to say that it is ready for more. */
export interface ServerEvents {
  /** A `RunView` as JSON, whose timeline replaces the page's from its first point on. */
  view: (json: string, received: () => void) => void;
  /** Every `HEARTBEAT_MS`, so that a page can tell a connection that has stalled from a run with no news. */
  alive: () => void;
  /** An `Archive` as JSON, so that the page goes on working when the server has gone. */
  archive: (json: string, received: () => void) => void;
}

/** What `GET /data/NAME` answers. In history, the parameter `run` chooses the run. */
export interface Answers {
  /** With `from` and `to`, of that range. */
  cells: Cells;
  /** By `id`. `/data/screenshot` takes the same. */
  visit: VisitRecord;
  profiles: ProfileView[];
  /** This and the following routes exist only in history. */
  runs: { folder: string; runs: PastRun[] };
  view: RunView;
  study: Study;
  /** Of the runs `baseline` and `candidate`. */
  comparison: Comparison;
  trend: Trend;
}

/** How `POST /control` answers an action that it has not carried out. The body is the objection's text. */
export const OBJECTION_STATUSES: Record<Objection['kind'], number> = { refusal: 409, question: 428 };

/** The query parameter that carries the token, for the page, its requests and its socket alike. */
export const TOKEN_PARAMETER = 'token';
