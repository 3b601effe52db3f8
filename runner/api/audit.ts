// How a journey says that the app has taken an answer.
import { scopes } from './scope.ts';

export interface Audit {
  /**
   * The app has said that it has this answer. After the load, the config's `audit` of that name must find the key once
   * for each call.
   */
  saved(name: string, key: string | number): void;
}

/** The running visit's `audit`, for Playwright tests and helpers. Outside a run it does nothing. */
export const audit: Audit = {
  saved: (name, key) => scopes.getStore()?.visit.saveAnswer?.(name, key),
};
