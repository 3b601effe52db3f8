import type { Note } from '../core/notes.ts';
import { ddpRecorder } from './ddp/index.ts';
import type { MessageNote, ProtocolRecorder } from './source/recorder.ts';

/** The socket protocols that can be recorded. */
export const RECORDERS: readonly [ProtocolRecorder, ...ProtocolRecorder[]] = [ddpRecorder];

/** A recording with no socket still takes its random ids from a client: the first protocol's. */
export function recorderFor(protocol: string | undefined): ProtocolRecorder {
  return RECORDERS.find((recorder) => recorder.protocol === protocol) ?? RECORDERS[0];
}

/** The first recorder whose protocol the visit spoke, with the messages of that protocol. There may be none. */
export function socketTrafficOf(notes: Note[]): { recorder: ProtocolRecorder; messages: MessageNote[] } {
  for (const recorder of RECORDERS) {
    const messages = notes.filter(
      (note): note is MessageNote => note.kind === 'message' && note.protocol === recorder.protocol,
    );
    if (messages.length > 0) return { recorder, messages };
  }
  return { recorder: recorderFor(undefined), messages: [] };
}
