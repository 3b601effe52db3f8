import { writeSync } from 'node:fs';
import type { Socket } from 'node:net';

/** Negative on Windows, and absent once the socket is closed. */
type WithHandle = Socket & { encrypted?: true; _handle?: { fd?: number } | null };

/**
 * `socket.write`, but straight to the kernel where that keeps the order: the stream's request object and callback
 * cost half as much again as the system call. Whatever the kernel does not take at once goes the usual way.
 */
export function write(socket: WithHandle, data: Buffer): void {
  const fd =
    socket.encrypted || socket.writableLength > 0 || !socket.writable ? -1 : (socket._handle?.fd ?? -1);
  let written = 0;
  try {
    if (fd >= 0) written = writeSync(fd, data);
  } catch {
    // Its buffer is full, or it is broken, which the stream will then report.
  }
  if (written < data.length) socket.write(data.subarray(written));
}
