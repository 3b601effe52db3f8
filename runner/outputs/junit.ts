// JUnit XML. It has a failure or an error exactly when the exit code is not 0.
import junit, { type Builder, type TestCase } from 'junit-report-builder';
import { measureLabel, measureSentence, standsOut } from '../analysis/comparison/wording.ts';
import type { Comparison } from '../core/comparison.ts';
import { formatValue } from '../core/format.ts';
import { remarksOf, type CommandOutcome } from './outcome.ts';
import { plain } from './text.ts';

type AddCase = (name: string) => TestCase;

/** Replaces what XML has no way to write: two noncharacters, and half of a surrogate pair. */
const text = (given: string): string => plain(given).replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd');

function addMeasures({ measures, verdict, status }: Comparison, add: AddCase): void {
  for (const measure of measures) {
    const one = add(measureLabel(measure));
    const sentence = text(measureSentence(measure));
    one.standardOutput(sentence);
    if (verdict === 'refused') one.skipped();
    else if (measure.verdict === 'regressed') one.failure(sentence, 'regressed');
    else if (standsOut(measure) && status === 'invalid') one.error(sentence, 'inconclusive');
    else if (measure.verdict === 'inconclusive') one.skipped();
  }
}

export function renderJunit({ status, reasons, runs, comparison }: CommandOutcome): string {
  // The package is CommonJS, and its types describe it as a module.
  const report = (junit as unknown as Builder).newBuilder();
  const suiteOf = (title: string, seconds = 0): AddCase => {
    const suite = report.testSuite().name(`busload ${title}`).time(seconds);
    return (name) => suite.testCase().className(`busload.${title}`).name(text(name)).time(0);
  };
  const seconds = runs.reduce((sum, { duration }) => sum + duration, 0) / 1000;
  const verdict = suiteOf(
    'verdict',
    Number(seconds.toFixed(3)),
  )('the test passed').time(Number(seconds.toFixed(3)));
  const why = reasons.map(text);
  if (status === 'failed') verdict.failure(why[0], status).stacktrace(why.join('\n'));
  else if (status !== 'passed') verdict.error(why[0], status, why.join('\n'));
  const remarks = [...runs.flatMap(({ warnings }) => warnings), ...(comparison ? remarksOf(comparison) : [])];
  if (remarks.length > 0) verdict.standardOutput(remarks.map(text).join('\n'));

  runs.forEach(({ thresholds }, index) => {
    if (thresholds.length === 0) return;
    const add = suiteOf(runs.length > 1 ? `thresholds-${index + 1}` : 'thresholds');
    for (const { metric, test, value, ok, withheld } of thresholds) {
      const one = add(`${metric}: ${test}`).standardOutput(formatValue(value));
      if (withheld) one.skipped();
      else if (!ok)
        one.failure(value === null ? 'It had no data.' : `It was at ${formatValue(value)}.`, 'threshold');
    }
  });
  if (comparison?.measures.length) addMeasures(comparison, suiteOf('comparison'));
  return `${report.build()}\n`;
}
