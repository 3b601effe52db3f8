// What the agent notes only in a browser: long tasks and vitals.
import { systemClockOffsetMs } from '../../../core/page-time.ts';
import { listen as listenToInputs, note, takeNotes } from '../../agent/notes.ts';
import { BINDING, shiftNotes, type AgentNote } from '../../agent/protocol.ts';
import { readVitals } from './vitals.ts';

function noteTasks(tasks: PerformanceEntry[]): void {
  for (const { startTime, duration } of tasks)
    note({ kind: 'task', at: performance.timeOrigin + startTime, ms: duration });
}

const longTasks = new PerformanceObserver((list) => noteTasks(list.getEntries()));
longTasks.observe({ type: 'longtask' });

/** Hands over the notes that have been made since the last call, and those that only a browser has. */
export function drain(withVitals: boolean): AgentNote[] {
  noteTasks(longTasks.takeRecords());
  if (withVitals && window === window.top && /^https?:$/.test(location.protocol)) {
    note({ kind: 'vitals', document: performance.timeOrigin, ...readVitals() });
  }
  return takeNotes();
}

/** Sends the notes before the document goes, when nobody can ask for them. A `pagehide` listener would slow every close. */
function onLeave(): void {
  (globalThis as unknown as Record<string, ((notes: string) => void) | undefined>)[BINDING]?.(
    JSON.stringify(shiftNotes(drain(true), systemClockOffsetMs())),
  );
}

function onNavigate(event: Event): void {
  if (!(event as Event & { destination: { sameDocument: boolean } }).destination.sameDocument) onLeave();
}

/** Safe to repeat. */
export function listen(): void {
  listenToInputs();
  (globalThis as { navigation?: EventTarget }).navigation?.addEventListener('navigate', onNavigate);
}
