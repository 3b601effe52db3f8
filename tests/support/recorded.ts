// Browser journeys to record, for the survey app and for the real Meteor one.
import { journeyOf } from './cli.ts';

/** The accounts of the survey app's `--accounts N`. */
export function accountsCsv(count: number): string {
  const rows = Array.from({ length: count }, (_, index) => `user${index + 1},password${index + 1}`);
  return ['name,password', ...rows].join('\n');
}

const SIGN_IN = `
  await step('sign in', async () => {
    await page.getByLabel('Username').fill(data.name);
    await page.getByLabel('Password').fill(data.password);
    await button('Sign in').click();
    await page.getByText('Signed in as').waitFor();
  });`;

function survey(path: string, signIn: boolean, questions: string, end: string): string {
  return journeyOf(
    `const button = (name) => page.getByRole('button', { name, exact: true });
  await step('open', async () => {
    await page.goto('${path}');
    await button('${signIn ? 'Sign in' : 'Start survey'}').waitFor();
  });${signIn ? SIGN_IN : ''}
  await think('200ms', '400ms');
  ${questions}
  await page.getByLabel('Comments').fill(random.text(random.int(2, 9)));
  await step('submit', async () => {
    await button('Submit').click();
    await ${end}.waitFor();
  });`,
    'survey',
  );
}

export function fixtureSurvey({ signIn = true, query = '' } = {}): string {
  const questions = `await step('start', async () => {
    await button('Start survey').click();
    await page.getByRole('heading', { name: 'Page 1 of 3' }).waitFor();
  });
  for (const heading of ['Page 2 of 3', 'Page 3 of 3', 'Anything else?']) {
    await think('200ms', '400ms');
    for (let question = 0; question < 4; question++) {
      const answer = random.pick(['Strongly disagree', 'Disagree', 'Neutral', 'Agree', 'Strongly agree']);
      await page.getByRole('group').nth(question).getByLabel(answer, { exact: true }).check();
    }
    await step('next page', async () => {
      await button('Next').click();
      await page.getByRole('heading', { name: heading }).waitFor();
    });
  }`;
  return survey(
    `/?${signIn ? 'signin' : ''}${query}`,
    signIn,
    questions,
    `page.getByTestId('completion-code')`,
  );
}

export function meteorSurvey({ signIn = true } = {}): string {
  const questions = `await step('start', async () => {
    await button('Start survey').click();
    await page.getByLabel('Satisfied').waitFor();
  });
  for (const [options, next] of [[['Satisfied', 'Neutral', 'Unhappy'], 'Daily'], [['Daily', 'Weekly', 'Rarely'], 'Comments']]) {
    await think('200ms', '400ms');
    await page.getByLabel(random.pick(options)).check();
    await step('next page', async () => {
      await button('Next').click();
      await page.getByLabel(next).waitFor();
    });
  }`;
  return survey('/', signIn, questions, `page.getByText('Thank you')`);
}
