// The one spec that both runners run. It fetches generated cases, plays them, and sends back what happened.
import { expect, test } from '@playwright/test';

/** What should not time out has all the time that a busy machine needs. */
const PATIENT_MS = 20_000;

function locate(page, { id, by, isInFrame }) {
  const root = isInFrame ? page.frameLocator(`#frame-${id}`) : page;
  if (by === 'testId') return root.getByTestId(id);
  if (by === 'title') return root.getByTitle(id);
  return by === 'first' ? root.locator(`.${id}`).first() : root.locator(`.${id}`);
}

function perform(page, action, stuckMs) {
  const { verb, argument, options, isStuck } = action;
  const locator = locate(page, action);
  const given = [
    ...(argument === undefined ? [] : [argument]),
    { ...options, timeout: isStuck ? stuckMs : PATIENT_MS },
  ];
  return verb.startsWith('to') ? expect(locator)[verb](...given) : locator[verb](...given);
}

async function play(page, { seed, actions }, stuckMs) {
  await page.mouse.move(0, 0);
  await page.goto(`/case/${seed}`);
  const advance = (next) => page.evaluate((id) => window.advance(id), next?.id);
  await advance(actions[0]);
  const outcomes = [];
  for (const [index, action] of actions.entries()) {
    const ended = await perform(page, action, stuckMs).then(
      (value) => ({ value }),
      (error) => ({ error: error.message }),
    );
    // A click that times out halfway leaves its modifiers down, under either runner.
    for (const key of action.options.modifiers ?? []) await page.keyboard.up(key);
    outcomes.push({ ...ended, ...(await advance(actions[index + 1])) });
  }
  return outcomes;
}

test('plays cases', async ({ page, baseURL }) => {
  const { cases, stuckMs } = await (await fetch(new URL('/cases', baseURL))).json();
  const outcomes = {};
  for (const one of cases) outcomes[one.seed] = await play(page, one, stuckMs);
  await fetch(new URL('/outcomes', baseURL), { method: 'POST', body: JSON.stringify(outcomes) });
});
