/** Carries the messages of one connection, whatever the transport. */
export interface Wire {
  /** When its socket or first poll was begun. */
  readonly dialledAt: number;
  /** Only once it has opened. */
  send(text: string): void;
  /** Its listener hears no more. A promise, if the socket takes a moment to go. */
  close(): Promise<void> | undefined;
}

export interface WireListener {
  opened(): void;
  received(text: string, bytes: number): void;
  /** It could not be opened, or has been lost. */
  closed(cause: Error): void;
}
