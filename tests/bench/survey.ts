// The survey helper beside a journey with selectors that gives as many answers: CPU, and the time read for a planted delay.
import { journeyOf, Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

const JOURNEYS = {
  helper: `await person.completeSurvey({ think: '300ms', answers: { comments: 'Fine' } });`,
  selectors: `const turn = async (number, button, shown) => {
      await think('300ms');
      await step(button + ' (page ' + number + ')', async () => {
        await page.getByRole('button', { name: button }).click();
        await page.getByRole('heading', { name: shown }).waitFor();
      });
    };
    await step('open', () => page.goto('/'));
    await turn(1, 'Start survey', 'Page 1');
    for (const [index, shown] of ['Page 2', 'Page 3', 'Anything else'].entries()) {
      for (let question = 0; question < 4; question++) {
        await think('300ms');
        await page.getByRole('group').nth(question).getByRole('radio').nth(random.int(0, 4)).check();
      }
      await turn(index + 2, 'Next', shown);
    }
    await person.type(page.getByLabel('Comments'), 'Fine');
    await turn(5, 'Submit', 'Thank you');`,
};

export async function main({ users = '2', visits = '12', delay = '300' }: Options): Promise<void> {
  // The machine's speed drifts, so the two run at the same time.
  const rows = Object.entries(JOURNEYS).map(async ([name, body]) => {
    const app = await startFixture(['--delay', `answers.save=${delay}`]);
    const folder = new Project({ 'j.ts': journeyOf(body) });
    try {
      const { summary } = await folder.run('j.ts', '--url', app.url, '--users', users, '--visits', visits);
      const { response, driverClock } = summary.steps['Next (page 3)']!;
      return {
        journey: name,
        passed: summary.visits.passed,
        'CPU ms a visit': Math.round(summary.generator.cpuMsPerVisit!),
        'turn p50': response.p50,
        "on the driver's clock": driverClock,
      };
    } finally {
      folder.remove();
      await app.stop();
    }
  });
  console.table(await Promise.all(rows));
}
