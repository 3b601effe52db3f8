// Refuses the settings that light users cannot honour, and thresholds on what they do not measure.
import { UsageError } from '../core/errors.ts';
import type { Plan, Scenario } from '../core/plan.ts';

const USE_OPTIONS = [
  'baseURL',
  'extraHTTPHeaders',
  'httpCredentials',
  'ignoreHTTPSErrors',
  'locale',
  'storageState',
  'timezoneId',
  'viewport',
];
const NEEDS_PAINT = /^(vitals|video)\./;

function unsupportedIn({ use, device, people }: Scenario): string[] {
  const options = Object.keys(use).filter((key) => use[key] !== undefined && !USE_OPTIONS.includes(key));
  const others = { device, 'people.returning': people.returning };
  return [
    ...options.map((key) => `use.${key}`),
    ...Object.entries(others).flatMap(([key, value]) => (value ? key : [])),
  ];
}

export function checkLightUsers(
  { scenarios, thresholds, trace, headed }: Plan,
  wantsScreenshots: boolean,
): void {
  const light = scenarios.filter(({ kind }) => kind === 'light');
  if (light.length === 0) return;
  for (const scenario of light) {
    const keys = unsupportedIn(scenario);
    if (keys.length > 0)
      throw new UsageError(
        `light users cannot have ${keys.join(' or ')}, which "${scenario.name}" is given`,
        'set that only for a scenario of browsers, or send browsers',
      );
  }
  const browsers = scenarios.filter(({ kind }) => kind === 'browser');
  for (const { metric, metricText, tags } of thresholds) {
    const isOfLight =
      tags.scenario === undefined ? browsers.length === 0 : light.some(({ name }) => name === tags.scenario);
    if (isOfLight && NEEDS_PAINT.test(metric))
      throw new UsageError(
        `the threshold on "${metricText}" needs a painted page, and light users paint nothing`,
        'remove it, or send some browsers too, as with --browsers 5',
      );
  }
  const [flag] =
    Object.entries({ '--trace': trace, '--headed': headed, '--screenshots': wantsScreenshots }).find(
      ([, isOn]) => isOn,
    ) ?? [];
  if (flag && browsers.length === 0)
    throw new UsageError(
      `${flag} needs a painted page, and light users paint nothing`,
      'leave it out, or send browsers',
    );
}
