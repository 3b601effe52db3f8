/** The actions that wait in a page. The agent reports each one's input before it, and so before the calls that it sets off. */
export class PendingInputs {
  private readonly listeners = new Map<number, (at: number) => void>();
  private lastId = 0;

  /** Returns the id under which the input will be reported. */
  expect(listener: (at: number) => void): number {
    this.listeners.set(++this.lastId, listener);
    return this.lastId;
  }

  happened(id: number, at: number): void {
    this.listeners.get(id)?.(at);
  }

  forget(id: number): void {
    this.listeners.delete(id);
  }
}
