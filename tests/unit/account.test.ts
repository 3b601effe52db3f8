// The verdict and the paragraph that open a run's page.
import { expect, test } from 'vitest';
import { whatWasSent, whatWasStored, whyThisVerdict } from '../../dashboard/web/overview/account.ts';
import { whatToDoNext } from '../../dashboard/web/overview/next-step.ts';
import { verdictOf } from '../../dashboard/web/overview/standing.ts';
import { parseThreshold } from '../../runner/gate/parse.ts';
import { ScriptedFeed } from '../support/feed.ts';

/** Thirty seconds in which ten users pass five visits a second. `play` adds what is special. */
function viewOf(plan = {}, play: (feed: ScriptedFeed) => void = () => undefined, isFinished = true) {
  const feed = new ScriptedFeed(plan);
  for (let second = 0; second < 30; second++)
    feed.tick({ users: 10, passed: 5, steps: { submit: Array(5).fill(200) }, cpu: 10 });
  play(feed);
  if (isFinished) feed.finish();
  return feed.view();
}

const limit = (metric: string, test: string) => ({ thresholds: [parseThreshold(metric, test)] });
const ALLOWS_FAILURES = limit('visit.failed', 'rate<0.05');
const failOne = (feed: ScriptedFeed) => feed.tick({ failures: [{}] });
const audited = (name: string, counts: object) => (feed: ScriptedFeed) =>
  feed.tick({
    more: (recorder) =>
      Object.entries(counts).forEach(([what, count]) =>
        recorder.count({ metric: `audit.${what}`, name }, count),
      ),
  });
const compared = (verdict: string, status: string) => (feed: ScriptedFeed) =>
  feed.add({
    type: 'comparison',
    comparison: {
      verdict,
      status,
      reasons: ['One.', 'Two.'],
      paired: true,
      baseline: { name: 'http://old/' },
    },
  });

test.each([
  [
    'a sound run',
    viewOf(),
    'good: The app held.',
    'The slowest was submit, with a median of 200 ms',
    'A long --ramp',
  ],
  [
    'a missed threshold',
    viewOf(limit('step{name:submit}', 'p(95)<100')),
    'bad: The app did not hold.',
    'The p95 of step “submit” was 200 ms, and had to be under 100 ms.',
    'on the timeline',
  ],
  [
    'a failed visit',
    viewOf({}, failOne),
    'bad: The app did not hold.',
    'The commonest error was: Timeout.',
    'under Failures',
  ],
  [
    'an allowed failure',
    viewOf(ALLOWS_FAILURES, failOne),
    'warn: The run passed, but not without',
    '',
    'under Failures',
  ],
  [
    'a failed teardown beside an allowed failure',
    viewOf(
      ALLOWS_FAILURES,
      (feed) => (failOne(feed), feed.add({ type: 'hook-failed', message: 'teardown threw.' })),
    ),
    'bad: The run failed.',
    'teardown threw.',
    'Fix that',
  ],
  [
    'failures in the warm-up',
    viewOf({ warmupMs: 1000 }, (feed) => feed.tick({ warmup: true, failures: [{}, {}] })),
    'warn: The run passed, but not without',
    'In the warm-up, which is not judged, 2 visits failed.',
    'under Failures',
  ],
  [
    'a lost worker',
    viewOf({}, (feed) => feed.add({ type: 'lost', second: 3, message: 'Worker 1 died.' })),
    'warn: This run has no verdict.',
    'Worker 1 died.',
    'Fix that',
  ],
  [
    'a regression',
    viewOf({}, compared('regressed', 'failed')),
    'bad: The app did worse',
    'Against the old build at http://old/, it did worse. One.',
    'under Comparison',
  ],
  [
    'a comparison that may stay undecided',
    viewOf({}, compared('inconclusive', 'passed')),
    'warn: The run passed, but its comparison is undecided.',
    'cannot tell',
    '',
  ],
])('the account of %s', (_, view, verdict, why, next) => {
  expect(verdictOf(view).toReversed().join(': ')).toContain(verdict);
  expect(whyThisVerdict(view)).toContain(why);
  expect(whatToDoNext(view)).toContain(next);
});

test('"every visit failed" is said only of every visit', () => {
  const verdict = (users: number) => {
    const feed = new ScriptedFeed();
    feed.tick({ users, failures: [{}] });
    feed.finish();
    return verdictOf(feed.view())[0];
  };
  expect([verdict(0), verdict(9)]).toEqual(['Every visit failed.', 'The app did not hold.']);
});

test.each([
  [{}, undefined, 'Nothing checked whether they were all stored.'],
  [{ audits: ['a'] }, undefined, 'Whether all of “a” were stored could not be checked.'],
  [{ audits: ['a'] }, audited('a', { saved: 40 }), 'By the audit “a”, all 40 answers were stored.'],
  [{ audits: ['a'] }, audited('a', { saved: 0 }), 'There was no answer “a” to check.'],
  [
    { audits: ['a'] },
    audited('a', { saved: 40, lost: 1, duplicated: 2 }),
    'By the audit “a”, 1 of 40 answers was lost and 2 of 40 answers were stored more than once.',
  ],
  [
    { countsStored: true },
    audited('visits', { saved: 150 }),
    "By the app's own count, all 150 finished visits were stored, though those that did not finish could hide a loss.",
  ],
])('what was stored: %#', (plan, play, sentence) => {
  expect(whatWasStored(viewOf(plan, play))).toBe(sentence);
});

test('a run in progress does not fail for what it has yet to do, and does for what it has done', () => {
  const soFar = (metric: string, test: string) => verdictOf(viewOf(limit(metric, test), undefined, false))[0];
  expect(soFar('step', 'count>=500')).toBe('Holding so far.');
  expect(soFar('step{name:later}', 'p(95)<500')).toBe('Holding so far.');
  expect(soFar('step', 'count<150')).toBe('Failing so far.');
  expect(soFar('step', 'max<100')).toBe('Failing so far.');
  expect(verdictOf(viewOf(limit('step', 'count>=500')))[0]).toBe('The app did not hold.');
});

test('it says who did not come, and that half of the load went to the old build', () => {
  const message = '7 of the 9 who were sent in extra bursts did not come.';
  const view = viewOf({ against: { url: 'http://old/', probes: {} } }, (feed) =>
    feed.add({ type: 'warning', message, isAbsence: true }),
  );
  expect(verdictOf(view)).toEqual(['The run passed, but part of its crowd did not come.', 'warn']);
  expect(whatWasSent(view)).toContain(
    `Half of it went to the old build at http://old/. This build got 160 visits in 30s, with up to 10 users at once. ${message}`,
  );
});

test('a run that is to be compared has no verdict from the moment that it is steered', () => {
  const pause = (feed) => feed.add({ type: 'control', second: 9, atMs: 9000, action: { kind: 'pause' } });
  const soFar = (allowMismatch) => verdictOf(viewOf({ comparison: { allowMismatch } }, pause, false))[0];
  expect([soFar(false), soFar(true)]).toEqual(['No verdict so far.', 'Holding so far.']);
});
