// The files that init writes.

export type Kind = 'survey' | 'page';

/** A string in source, whatever it holds. */
function literal(text: string): string {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll("'", "\\'")}'`;
}

export function configText(url: string, name: string, journey: string): string {
  return `import { defineConfig } from 'busload';

export default defineConfig({
  url: ${literal(url)},
  scenarios: { ${name}: { journey: ${literal(`./${journey}`)} } },
  // Five people come within 20 seconds. Flags win: npx busload run --burst 80 --duration 5m
  load: { burst: 5, duration: '20s' },
  // The run fails if a visit does, or if more than 1 step in 20 keeps its user waiting this many ms.
  thresholds: { step: 'p(95)<5000' },
});
`;
}

export const JOURNEYS: Record<Kind, string> = {
  survey: `import { journey } from 'busload';

// Opens the app, answers every question, and times each turn of the page. It fails if it does not reach the end.
export default journey('survey', async ({ person }) => {
  await person.completeSurvey({
    // Answers that must not be left to chance, by words of their question:
    // answers: { 'paying attention': 'Strongly agree' },
    // Words that only the last page shows, if it does not say thanks:
    // until: 'You are done',
  });
});
`,
  page: `import { expect, journey } from 'busload';

// Add what your visitors do. To record it: npx playwright codegen <the app's URL>
export default journey('page', async ({ page, step, think }) => {
  await step('open', async () => {
    const response = await page.goto('');
    expect(response?.status()).toBeLessThan(400);
    // End each step with what the visitor waits for: a step is timed up to that.
    await expect(page.locator('body')).toHaveText(/\\S/, { useInnerText: true });
  });
  await think('1s', '3s');
});
`,
};
