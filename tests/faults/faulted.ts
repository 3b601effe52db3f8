import type { TestContext } from 'vitest';
import type { Summary } from '../../runner/core/summary.ts';
import { aftermath } from '../support/aftermath.ts';
import { journeyOf, Project } from '../support/cli.ts';

export type Kind = 'browser' | 'protocol';

export interface Faulted {
  kind: Kind;
  url: string;
  body: string;
  flags?: string[];
  env?: Record<string, string>;
  /** For a run that lasts long enough to be saturated by the other tests, and must still have a verdict. */
  allowSaturation?: boolean;
  /** The config's scenario, beside its journey. */
  scenario?: object;
}

function sourceOf(kind: Kind, body: string): string {
  if (kind === 'browser') return journeyOf(body);
  return `import { ddpJourney } from 'busload';
export default ddpJourney('test', async ({ ddp, http, step, think, visit, metrics }) => {
${body}
});`;
}

/** Runs a journey, whose body begins on line 3 of j.ts, and checks what must hold after any fault. */
export async function runFaulted(
  { onTestFinished }: Pick<TestContext, 'onTestFinished'>,
  { kind, url, body, flags = [], env, allowSaturation, scenario }: Faulted,
) {
  const folder = new Project({
    'j.ts': sourceOf(kind, body),
    'busload.config.ts': `export default ${JSON.stringify({ allowSaturation, scenarios: { test: { journey: 'j.ts', ...scenario } } })};`,
  });
  onTestFinished(() => folder.remove());
  const args = ['run', '--url', url, '--out', 'out', ...flags];
  const ended = await folder.start(args, { env }).ended;
  return { ...ended, folder, summary: await aftermath(folder, { ...ended, out: 'out' }) };
}

/** A body whose nth visit runs the nth of these, in a step of that name. */
export function inTurn(visits: Record<string, string>): Pick<Faulted, 'body' | 'flags'> {
  const lines = Object.entries(visits).map(
    ([name, code], index) =>
      `if (visit.id === ${index + 1}) await step(${JSON.stringify(name)}, async () => { ${code.replace(/\s*\n\s*/g, ' ')} });`,
  );
  return { body: lines.join('\n'), flags: ['--users', '1', '--visits', String(lines.length)] };
}

/** By step: how it ended, or its error. */
export function outcomes({ steps, errors }: Summary): Record<string, string> {
  return Object.fromEntries(
    Object.entries(steps).map(([name, step]) => [
      name,
      errors.find((error) => error.step === name)?.message ??
        (['passed', 'failed', 'interrupted'] as const).filter((outcome) => step[outcome] > 0).join(),
    ]),
  );
}
