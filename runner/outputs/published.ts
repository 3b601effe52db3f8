// The metrics that CSV and Prometheus offer. The log has more, which are internal.

export const TIMES = [
  'visit',
  'step',
  'ddp.connect',
  'ddp.method',
  'ddp.subscription',
  'http',
  'custom.time',
].concat(
  ['ttfb', 'fcp', 'lcp', 'inp'].map((vital) => `vitals.${vital}`),
  ['video.startup', 'video.stall'],
);

const under = (metric: string, ...parts: string[]): string[] => parts.map((part) => `${metric}.${part}`);

export const COUNTS = [
  ...under('visit', 'started', 'passed', 'failed', 'abandoned', 'interrupted', 'dropped'),
  ...under('step', 'passed', 'failed', 'interrupted'),
  ...under('ddp.method', 'calls', 'errors', 'unanswered'),
  ...under('ddp.subscription', 'calls', 'errors', 'unanswered'),
  ...under('ddp', 'messages', 'bytes', 'disconnects', 'reconnects'),
  ...under('http', 'calls', 'errors', 'bytes'),
  'page.errors',
  'console.errors',
  'custom.count',
];

/** Which part of a series is published as its name: traffic is `sent` or `received`, and an error's text is no name. */
export function nameTag(metric: string): 'name' | 'detail' | undefined {
  if (metric === 'ddp.messages' || metric === 'ddp.bytes') return 'detail';
  return /^(step|ddp\.method|ddp\.subscription|http|custom)\b/.test(metric) ? 'name' : undefined;
}
