// The journeys that every tool runs. They use no API of Node's, so that k6 can import them.

/** The bundled survey: 18 actions and 6 waits. */
async function survey({ page, url, think, step, shown }) {
  const press = (button, heading) =>
    step(button, async () => {
      await page.getByRole('button', { name: button }).click();
      await shown(page.getByRole('heading', { name: heading }));
    });
  await page.goto(url);
  await shown(page.getByRole('button', { name: 'Start survey' }));
  await think();
  await press('Start survey', 'Page 1 of 3');
  for (const heading of ['Page 2 of 3', 'Page 3 of 3', 'Anything else?']) {
    for (let question = 0; question < 4; question++) {
      await think();
      await page.getByLabel('Neutral').nth(question).check();
    }
    await think();
    await press('Next', heading);
  }
  await think();
  await page.getByLabel('Comments').fill('The ride was fine.');
  await think();
  await press('Submit', 'Thank you');
}

/** A two-question survey on a real Meteor server: 7 actions and 5 waits. It must answer `GET /stats` with `{ completed, sessions }`. */
async function meteor({ page, url, think, step, shown }) {
  const press = (button, next) =>
    step(button, async () => {
      await page.getByRole('button', { name: button }).click();
      await shown(next);
    });
  await page.goto(url);
  await shown(page.getByRole('button', { name: 'Start survey' }));
  await think();
  await press('Start survey', page.getByLabel('Neutral'));
  for (const [answer, next] of [
    ['Neutral', 'Weekly'],
    ['Weekly', 'Comments'],
  ]) {
    await think();
    await page.getByLabel(answer).check();
    await think();
    await press('Next', page.getByLabel(next));
  }
  await think();
  await page.getByLabel('Comments').fill('The ride was fine.');
  await think();
  await press('Submit', page.getByRole('heading', { name: 'Thank you' }));
}

const env = globalThis.__ENV ?? process.env;

export const settings = {
  url: env.BENCH_URL,
  browser: env.BENCH_BROWSER,
  users: Number(env.BENCH_USERS),
  visits: Number(env.BENCH_VISITS),
  thinkMs: Number(env.BENCH_THINK_MS),
  rampMs: Number(env.BENCH_RAMP_MS ?? 0),
  durationMs: Number(env.BENCH_DURATION_MS ?? Infinity),
};

export const flow = { survey, meteor }[env.BENCH_FLOW ?? 'survey'];

/** Between a half and one and a half times the setting, so that users do not march in step. */
export function thinkMs() {
  return settings.thinkMs * (0.5 + Math.random());
}

export function think() {
  return new Promise((resolve) => setTimeout(resolve, thinkMs()));
}
