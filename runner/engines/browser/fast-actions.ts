// The input of an action that the agent has prepared, with the lines that Playwright would write to its call log.
import type { FrameOperation, PollOutcome, Shortcut } from '../../playwright-internals/server/operations.ts';
import type { AgentResult, ClickPoint } from '../agent/protocol.ts';
import type { FastPlan } from './operations.ts';

export interface FastClick {
  id: number;
  point: ClickPoint;
  /** Ends the click in the page, and asks how it went. */
  release: () => Promise<AgentResult>;
}

/** `unchanged`: a checkbox got the click, and kept its state. */
export type ClickOutcome = PollOutcome | 'unchanged';

export async function fill(operation: FrameOperation, value: string): Promise<PollOutcome> {
  operation.log(
    `  fill("${value}")`,
    'attempting fill action',
    '  waiting for element to be visible, enabled and editable',
  );
  await operation.replaceSelection(value);
  return 'done';
}

export async function click(
  operation: FrameOperation,
  { waitsAfter, checked }: FastPlan & { kind: 'click' },
  { id, point, release }: FastClick,
  race: Parameters<Shortcut>[0],
): Promise<ClickOutcome> {
  operation.log(
    'attempting click action',
    '  waiting for element to be visible, enabled and stable',
    '  element is visible, enabled and stable',
    '  scrolling into view if needed',
    '  done scrolling',
    '  performing click action',
  );
  const result = await operation.withNavigation(waitsAfter, async () => {
    await operation.click(point);
    // A dialog or a navigation shows that the click landed, and keeps the page from answering.
    const answer = await race(operation.unlessStalled(release).catch(() => undefined));
    if (answer?.status !== 'released' || answer.interceptor === undefined)
      operation.log('  click action done', '  waiting for scheduled navigations to finish');
    return answer;
  });
  if (result?.status === 'released' && result.interceptor !== undefined)
    return operation.resumeClick(id, result.interceptor);
  operation.log('  navigations have finished');
  if (checked === undefined) return 'done';
  const final = result ?? (await race(release()));
  if (final.status !== 'released' || final.checked === null) return 'retry';
  return final.checked === checked ? 'done' : 'unchanged';
}
