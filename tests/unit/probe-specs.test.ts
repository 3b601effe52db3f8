import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseProbe } from '../../runner/config/probes.ts';
import { secretsOf, storedProbe } from '../../runner/probes/secrets.ts';
import { UsageError } from '../../runner/core/errors.ts';
import { sshArguments } from '../../runner/probes/hosts/ssh.ts';

function attempt(text: string) {
  try {
    return parseProbe('app', text);
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}

const awkward = fc
  .array(fc.constantFrom(...'a1-@:/?#%&=$`;|\'"\\ \n(){}[]*,.', '%2d', '%20', '%0a', '="', '-o', '123'), {
    maxLength: 6,
  })
  .map((parts) => parts.join(''));

test.each([
  [' port: 3000 ', { kind: 'port', port: 3000 }],
  [
    'cgroup:/sys/fs/cgroup/system.slice/my\\x2dapp.service/',
    { kind: 'cgroup', path: '/system.slice/my\\x2dapp.service' },
  ],
  ['container:web_1', { kind: 'container', container: 'web_1' }],
  [
    'ssh://deploy@Web-1.example:2222?port=3000',
    { user: 'deploy', host: 'Web-1.example', sshPort: 2222, target: { port: 3000 } },
  ],
  ['ssh://[::1]/?container=web', { user: null, host: '::1', sshPort: null, target: { container: 'web' } }],
  ['inspect://localhost', { host: 'localhost', port: 9229, profile: true }],
  ['mongodb://u:p@a:1,b:2/db?replicaSet=rs', { kind: 'mongodb' }],
  ['mongodb+srv://u:p@cluster.example', { kind: 'mongodb' }],
  [
    'https://h/metrics#up, sent{to="a@b", kind="c"}',
    {
      url: 'https://h/metrics',
      series: [{ text: 'up' }, { metric: 'sent', labels: { to: 'a@b', kind: 'c' } }],
    },
  ],
])('%s is understood', (text, spec) => {
  expect(parseProbe('app', text)).toMatchObject(spec);
});

test.each([
  ['port:70000', 'not something'],
  ['container:--help', 'not something'],
  ['cgroup:/a/../../../etc', 'not something'],
  ['ssh://host', 'what to sample'],
  ['ssh://host?port=1&pid=2', 'what to sample'],
  ['ssh://host?port=1;id', 'what to sample'],
  ['ssh://u:secret@host?port=1', 'has a password'],
  ['ssh://-oProxyCommand=id?port=1', 'plain name'],
  ['ssh://%2DoProxyCommand@host?port=1', 'plain name'],
  ['http://u:12/34@host/metrics', 'not a valid URL'],
  ['mongodb://u:a@b@host', 'not a valid MongoDB URL'],
  ['http://host/metrics#a{b}', 'series'],
  ['inspect://host?profile=no', 'takes only'],
  ['inspect://host?interval=0ms', 'takes only'],
])('%s is refused', (text, words) => {
  expect(() => parseProbe('app', text)).toThrow(words);
});

test('whatever a password holds, it is in no refusal and in nothing that is stored', () => {
  const schemes = fc.constantFrom('http', 'https', 'mongodb', 'mongodb+srv', 'ssh', 'inspect', 'redis');
  const ends = fc.constantFrom('', '/metrics', '?port=1', '/m#a{b="c"}');
  fc.assert(
    fc.property(schemes, awkward, awkward, ends, fc.boolean(), (scheme, before, after, end, encoded) => {
      const password = `${before}XYZZY${after}`;
      const spec = attempt(
        `${scheme}://me:${encoded ? encodeURIComponent(password) : password}@host:1${end}`,
      );
      const shown = spec instanceof UsageError ? spec.message + spec.hint : JSON.stringify(storedProbe(spec));
      expect(shown).not.toMatch(/xyzzy/i);
      if (encoded && !(spec instanceof UsageError)) expect(secretsOf(spec)).toContain(password);
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test('no part of an ssh URL becomes an option, a command or a second word', () => {
  const part = (plain: string) =>
    fc.oneof(
      fc.constant(plain),
      awkward,
      awkward.map((text) => plain + text),
    );
  const kinds = fc.constantFrom('pid', 'port', 'cgroup', 'container');
  let accepted = 0;
  fc.assert(
    fc.property(part('me'), part('host'), kinds, part('1'), (user, host, kind, value) => {
      const spec = attempt(`ssh://${user}@${host}?${kind}=${value}`);
      if (spec instanceof UsageError || spec.kind !== 'ssh') return;
      accepted++;
      expect(sshArguments(spec).slice(-3)).toEqual(['--', spec.host, 'sh']);
      for (const word of [spec.host, spec.user ?? 'me']) expect(word).toMatch(/^[\w:][\w.@:-]*$/);
      expect(String(Object.values(spec.target)[1])).toMatch(/^[\w/][\w./:@\\-]*$/);
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(accepted).toBeGreaterThan(100);
});
