// The `Authorization` header of a user who does not wait for the server to ask for it.
import type { BrowserContextOptions } from 'playwright';

/** Headers by the only origin that gets them. They come from `httpCredentials`, or else from the app's URL. */
export function basicAuthOf(app: URL, given: BrowserContextOptions['httpCredentials']): Map<string, string> {
  const inUrl = {
    username: decodeURIComponent(app.username),
    password: decodeURIComponent(app.password),
    origin: app.origin,
  };
  const credentials = [given ?? inUrl].flat().filter(({ username, password }) => username || password);
  // The first for an origin counts.
  return new Map(
    credentials
      .toReversed()
      .map(({ username, password, origin = app.origin }) => [
        origin,
        `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`,
      ]),
  );
}
