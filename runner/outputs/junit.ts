// JUnit XML. It has a failure or an error exactly when the exit code is not 0.
import junit, { type Builder, type TestCase } from 'junit-report-builder';
import { measureLabel, measureSentence, preventsPass } from '../analysis/comparison/wording.ts';
import type { Comparison } from '../core/comparison.ts';
import { formatValue } from '../core/format.ts';
import type { Summary } from '../core/summary.ts';
import { limitsAudit } from '../gate/answers.ts';
import { limitsMisses } from '../gate/multiplayer.ts';
import { parseThreshold } from '../gate/parse.ts';
import { remarksOf, type CommandOutcome } from './outcome.ts';
import { stripControls } from './text.ts';

type AddCase = (name: string) => TestCase;

/** Replaces what XML has no way to write: two noncharacters, and half of a surrogate pair. */
const xmlSafe = (given: string): string => stripControls(given).replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd');

function addMeasures({ measures, verdict, status }: Comparison, add: AddCase): void {
  for (const measure of measures) {
    const testCase = add(measureLabel(measure));
    if (verdict === 'refused') {
      testCase.skipped();
      continue;
    }
    const sentence = xmlSafe(measureSentence(measure));
    testCase.standardOutput(sentence);
    if (measure.verdict === 'regressed') testCase.failure(sentence, 'regressed');
    else if (preventsPass(measure) && status === 'invalid') testCase.error(sentence, 'inconclusive');
    else if (measure.verdict === 'inconclusive') testCase.skipped();
  }
}

function addAudits({ audit = {}, thresholds }: Summary, add: AddCase): void {
  const limits = thresholds.map(({ metric, test }) => parseThreshold(metric, test));
  for (const [name, counts] of Object.entries(audit)) {
    const sentence = `${counts.saved} saved, ${counts.lost} lost, ${counts.duplicated} duplicated`;
    const testCase = add(name).standardOutput(sentence);
    const isFault = (fault: 'lost' | 'duplicated'): boolean =>
      counts[fault] > 0 && !limitsAudit(limits, fault, name);
    if (isFault('lost') || isFault('duplicated')) testCase.failure(sentence, 'audit');
  }
}

function addDeliveries({ deliveries = {}, thresholds }: Summary, add: AddCase): void {
  const limits = thresholds.map(({ metric, test }) => parseThreshold(metric, test));
  for (const [name, { sent, received, missed }] of Object.entries(deliveries)) {
    const sentence = `${sent} sent, ${received} received, ${missed} missed`;
    const testCase = add(name).standardOutput(sentence);
    if (missed > 0 && !limitsMisses(limits, name)) testCase.failure(sentence, 'delivery');
  }
}

export function renderJunit({ status, reasons, runs, comparison }: CommandOutcome): string {
  // The package is CommonJS, and its types describe it as a module.
  const report = (junit as unknown as Builder).newBuilder();
  const addSuite = (title: string, seconds = 0): AddCase => {
    const suite = report.testSuite().name(`busload ${title}`).time(seconds);
    return (name) => suite.testCase().className(`busload.${title}`).name(xmlSafe(name)).time(0);
  };
  const seconds = Math.round(runs.reduce((sum, { duration }) => sum + duration, 0)) / 1000;
  const addVerdictCase = addSuite('verdict', seconds);
  const verdict = addVerdictCase('the test passed').time(seconds);
  const why = reasons.map(xmlSafe);
  if (status === 'failed') verdict.failure(why[0], status).stacktrace(why.join('\n'));
  else if (status !== 'passed') verdict.error(why[0], status, why.join('\n'));
  const remarks = [
    ...new Set(runs.flatMap(({ warnings }) => warnings)),
    ...(comparison ? remarksOf(comparison) : []),
  ];
  if (remarks.length > 0) verdict.standardOutput(remarks.map(xmlSafe).join('\n'));

  runs.forEach(({ thresholds }, index) => {
    if (thresholds.length === 0) return;
    const add = addSuite(runs.length > 1 ? `thresholds-${index + 1}` : 'thresholds');
    for (const { metric, test, value, ok, withheld } of thresholds) {
      const testCase = add(`${metric}: ${test}`).standardOutput(formatValue(value));
      if (withheld) testCase.skipped();
      else if (!ok)
        testCase.failure(
          value === null ? 'It had no data.' : `It was at ${formatValue(value)}.`,
          'threshold',
        );
    }
  });
  runs.forEach((run, index) => {
    if (run.audit) addAudits(run, addSuite(runs.length > 1 ? `audit-${index + 1}` : 'audit'));
    if (run.deliveries)
      addDeliveries(run, addSuite(runs.length > 1 ? `deliveries-${index + 1}` : 'deliveries'));
  });
  if (comparison?.measures.length) addMeasures(comparison, addSuite('comparison'));
  return `${report.build()}\n`;
}
