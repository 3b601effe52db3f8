// Finds the moment for a disruption's reload. A person would enter again what a reload wipes, and a script cannot. So
// the page is reloaded only when it has answered all that was entered, and the journey waits until it has loaded.
import type { Activity } from '../../core/response.ts';

/** Inputs, by their names in Playwright's protocol, that change a field, or that change nothing. */
const EDITS = /^(fill|type|check|uncheck|selectOption|setInputFiles|keyboard(Type|InsertText))$/;
const POINTS = /^(hover|mouse(Move|Wheel))$/;

export class ReloadGate {
  /** Set while a reload is under way. */
  reloading: Promise<void> | undefined;
  /** `sent`: the last input may have submitted what came before it, and the page has yet to answer. */
  private input: 'none' | 'edited' | 'sent' = 'none';
  /** The journey's calls that a reload would break, which are all but waits. */
  private openCalls = 0;
  private readonly waiting: ((release: () => void) => void)[] = [];

  /** Never resolves if the moment does not come. */
  async run(reload: () => Promise<void>): Promise<void> {
    const release = await new Promise<() => void>((begin) => {
      this.waiting.push(begin);
      this.beginIfSafe();
    });
    await reload().finally(release);
  }

  callBegan(method: string, { kind }: Activity): void {
    if (kind !== 'wait') this.openCalls++;
    if (kind === 'input' && !POINTS.test(method)) this.input = EDITS.test(method) ? 'edited' : 'sent';
  }

  callEnded({ kind, isOwnWork }: Activity): void {
    if (kind !== 'wait') this.openCalls--;
    if (kind === 'navigation' || (kind === 'wait' && !isOwnWork && this.input === 'sent'))
      this.input = 'none';
    this.beginIfSafe();
  }

  stepEnded(activities: Activity[]): void {
    const afterInput = activities.slice(activities.findLastIndex(({ kind }) => kind === 'input') + 1);
    // A step that ends with its input has not seen the answer.
    if (this.input === 'sent' && afterInput.length > 0 && afterInput.length < activities.length)
      this.input = 'none';
    this.beginIfSafe();
  }

  private beginIfSafe(): void {
    if (this.waiting.length === 0 || this.reloading || this.openCalls > 0 || this.input !== 'none') return;
    this.reloading = new Promise((resolve) => {
      this.waiting.shift()?.(() => {
        this.reloading = undefined;
        resolve();
        this.beginIfSafe();
      });
    });
  }
}
