import { expect, journey } from 'busload';

const ANSWERS = ['Strongly disagree', 'Disagree', 'Neutral', 'Agree', 'Strongly agree'];
const QUESTIONS_PER_PAGE = 4;

/** One person takes the bundled survey. */
export default journey('survey', async ({ page, step, think, random, person }) => {
  await step('open', async () => {
    await page.goto('/');
    await expect(page.getByRole('button', { name: 'Start survey' })).toBeVisible();
  });
  await think('1s', '3s');
  await page.getByRole('button', { name: 'Play video' }).click();
  await person.watch(page.locator('video'));
  await think('1s', '3s');

  await step('start', async () => {
    await page.getByRole('button', { name: 'Start survey' }).click();
    await expect(page.getByRole('heading', { name: 'Page 1 of 3' })).toBeVisible();
  });

  for (const nextHeading of ['Page 2 of 3', 'Page 3 of 3', 'Anything else?']) {
    for (let question = 0; question < QUESTIONS_PER_PAGE; question++) {
      await think({ median: '2s', p95: '5s' });
      await page.getByRole('group').nth(question).getByLabel(random.pick(ANSWERS), { exact: true }).check();
    }
    await think('1s', '2s');
    await step('next page', async () => {
      await page.getByRole('button', { name: 'Next' }).click();
      await expect(page.getByRole('heading', { name: nextHeading })).toBeVisible();
    });
  }

  await think('2s', '5s');
  await person.type(page.getByLabel('Comments'), random.text(random.int(2, 5)));
  await step('submit', async () => {
    await page.getByRole('button', { name: 'Submit' }).click();
    await expect(page.getByTestId('completion-code')).toHaveText(/^BUS-/);
  });
});
