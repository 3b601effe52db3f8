/** Thousands of these may pass each second, and a write for each would cost more than the visit that it is about. */
const BATCHED = new Set(['claim', 'assignment', 'release']);

/** Returns a function that sends messages in order, as lists. Batched types wait until `later` calls back; others go at once. */
export function batchingSender<Message extends { type: string }>(
  write: (messages: Message[]) => void,
  later: (flush: () => void) => unknown,
): (message: Message) => void {
  let waiting: Message[] = [];
  const flush = (): void => {
    const messages = waiting;
    waiting = [];
    if (messages.length > 0) write(messages);
  };
  return (message) => {
    waiting.push(message);
    if (!BATCHED.has(message.type)) flush();
    else if (waiting.length === 1) later(flush);
  };
}
