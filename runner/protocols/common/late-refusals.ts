// Some servers answer a message only to refuse it, so a message that expects no reply may still fail.
import type { Meter } from '../../core/meter.ts';

/** A refusal this soon after such a message is that message's. */
export const BLAME_MS = 5000;
/** How long after such a message a visit whose journey is over stays. */
export const LINGER_MS = 1000;
/** A message this soon after an input was set off by it. */
export const INPUT_MS = 1000;

export interface Sent {
  name: string;
  from: number;
}

/** The page's latest message, if its visit should stay for it. What a page sends by itself would keep it for ever. */
export function lingering(sent: Sent | undefined, now: number, inputs: Pick<Meter, 'inputBetween'>): Sent[] {
  if (!sent || now - sent.from >= LINGER_MS) return [];
  return inputs.inputBetween(sent.from - INPUT_MS, sent.from) === undefined ? [] : [sent];
}
