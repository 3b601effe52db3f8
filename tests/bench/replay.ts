// Records the survey, compares browsers with replays, then replays 1,000 visits and asks the server how many it saw.
// `--meteor URL` uses a real Meteor server. `--set signin=no` leaves the sign-in out, `--set verify=N` sets the
// visits on each side, and `--visits 0` only compares.
import { Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import { accountsCsv, fixtureSurvey, meteorSurvey } from '../support/recorded.ts';
import type { Options } from './main.ts';

const ACCOUNTS = 40;
const SIGN_UP = `import { ddpJourney } from 'busload';
export default ddpJourney('sign up', ({ ddp, data }) => ddp.createUser({ username: data.name, password: data.password }));`;

export async function main({ meteor, visits = '1000', users = '10', set = [] }: Options): Promise<void> {
  const { signin, verify = '60' } = Object.fromEntries(set.map((pair) => pair.split('=')));
  const signIn = signin !== 'no';
  const app = meteor ? undefined : await startFixture(['--accounts', String(ACCOUNTS)]);
  const url = meteor?.[0] ?? app!.url;
  const project = new Project({
    'survey.ts': (meteor ? meteorSurvey : fixtureSurvey)({ signIn }),
    'sign-up.ts': SIGN_UP,
    // Meteor publishes an account's earlier surveys, so each run of this starts with new accounts.
    'people.csv': accountsCsv(ACCOUNTS).replaceAll('user', meteor ? `u${Date.now().toString(36)}-` : 'user'),
  });
  const common = ['--url', url, '--data', 'people.csv', '--data-mode', 'cycle'];
  const completed = async (): Promise<number> => (await (await fetch(`${url}/stats`)).json()).completed;
  try {
    if (meteor && signIn) await project.run('sign-up.ts', ...common, '--visits', String(ACCOUNTS));
    const flags = ['--output', 'replay.ts', '--verify', '--verify-visits', verify, '--users', users];
    const recorded = await project.cli('record', 'survey.ts', ...common, ...flags);
    console.log(recorded.output);
    if (recorded.code !== 0) process.exitCode = 1;
    if (visits === '0') return;

    const before = await completed();
    const { summary } = await project.run('replay.ts', ...common, '--users', '20', '--visits', visits);
    const counted = (await completed()) - before;
    console.table({
      'visits passed': summary.visits.passed,
      'visits failed': summary.visits.failed,
      'surveys that the server counted': counted,
      ...Object.fromEntries(Object.entries(summary.ddp!.methods).map(([name, { calls }]) => [name, calls])),
    });
    if (summary.visits.passed !== Number(visits) || counted !== Number(visits)) process.exitCode = 1;
  } finally {
    project.remove();
    await app?.stop();
  }
}
