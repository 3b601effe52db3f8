import { expect, test } from 'vitest';
import { parseUrl } from '../../runner/config/url.ts';
import { urlOptions } from '../../runner/core/url-credentials.ts';
import { scrubber } from '../../runner/redaction/scrub.ts';

test.each([
  ['http://ann:a/b==@host/', 'http://host/', /write \/ as %2F/],
  ['http://ann:a#b@host/', 'http://host/', /# as %23/],
  ['ann:a/b@host:3000', 'host:3000', /did you mean http:\/\/host:3000\?/],
  ['ftp://ann:a@b@host/', 'ftp://host/', /such as/],
  ['localhost:3000/?mail=ann@host', 'localhost:3000/', /did you mean/],
])('%s is refused without its credentials', (given, shown, hint) => {
  const refusal = { message: `"${shown}" is not an http or https URL`, hint: expect.stringMatching(hint) };
  expect(() => parseUrl(given)).toThrow(expect.objectContaining(refusal));
});

test("a URL's credentials go to its own origin only, after those of the config", () => {
  const configured = { username: 'a', password: 'b' };
  expect(urlOptions('https://ann:p%40ss%zz@host:8443/a?b', configured)).toEqual({
    baseURL: 'https://host:8443/a?b',
    httpCredentials: [configured, { username: 'ann', password: 'p@ss%zz', origin: 'https://host:8443' }],
  });
});

test('a password with an @ is taken out of text whole', () => {
  expect(scrubber([])('at http://ann:p@ss@host/@home')).toBe('at http://host/@home');
});
