// What passes between the dashboard's server and its own page. Internal.

export interface ServerEvents {
  /**
   * A `RunView` as JSON, whose timeline replaces the page's from `fromSecond` on.
   * The page calls `received` to say that it is ready for another.
   */
  view: (json: string, fromSecond: number, received: () => void) => void;
}

/** The element in which a report carries its `RunView`, as JSON. A live page has none. */
export const REPORT_DATA_ID = 'run';

/** The query parameter that carries the token, for the page and its socket alike. */
export const TOKEN_PARAMETER = 'token';
