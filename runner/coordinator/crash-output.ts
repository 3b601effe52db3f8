// Collects what Node writes to stderr when it ends a worker, and reduces those many lines to a cause and a location.
import { locationIn } from '../core/failure.ts';

const OPENING = /^(<--- Last few GCs --->|FATAL ERROR: .*heap out of memory|KEYBOARD_INTERRUPT: )/;
const MAX_LINES = 200;

export class CrashOutput {
  private lines: string[] | undefined;

  /** Keeps a line of Node's crash report. Returns false for any other line, which the caller should print. */
  take(line: string): boolean {
    if (!this.lines && !OPENING.test(line)) return false;
    this.lines ??= [];
    return this.lines.length < MAX_LINES && this.lines.push(line) > 0;
  }

  /** Where the user's code was when SIGINT came. */
  get location(): string | null {
    return locationIn(this.lines?.join('\n') ?? '');
  }

  reason(code: number | null, signal: NodeJS.Signals | null): string {
    if (this.lines?.some((line) => line.includes('heap out of memory')))
      return 'ran out of memory; does the journey keep something from every visit?';
    if (signal === 'SIGKILL') return 'was killed by SIGKILL; is the machine out of memory?';
    return signal ? `was killed by ${signal}` : `exited with code ${code}`;
  }
}
