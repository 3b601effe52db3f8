import { browser } from 'k6/browser';
import { Trend } from 'k6/metrics';
import { flow, settings, think } from './flows.js';

const next = new Trend('next', true);

export const options = {
  scenarios: {
    bench: {
      executor: 'shared-iterations',
      vus: settings.users,
      iterations: settings.visits,
      options: { browser: { type: 'chromium' } },
    },
  },
};

async function step(name, body) {
  const begun = Date.now();
  await body();
  if (name === 'Next') next.add(Date.now() - begun);
}

export default async function () {
  const page = await browser.newPage();
  try {
    // k6 has no `expect` of its own.
    await flow({ page, url: settings.url, think, step, shown: (locator) => locator.waitFor() });
  } finally {
    await page.close();
  }
}

export function handleSummary({ metrics }) {
  return { stdout: `${JSON.stringify({ median: metrics.next?.values.med })}\n` };
}
