import type { Note } from '../core/notes.ts';
import { ddpRecorder } from './ddp/index.ts';
import type { MessageNote, ProtocolRecorder } from './recorder.ts';

/** The socket protocols that can be recorded. */
export const RECORDERS: readonly [ProtocolRecorder, ...ProtocolRecorder[]] = [ddpRecorder];

/** The first recorder whose protocol the visit spoke, with the messages of that protocol. There may be none. */
export function socketTrafficOf(notes: Note[]): { recorder: ProtocolRecorder; messages: MessageNote[] } {
  for (const recorder of RECORDERS) {
    const messages = notes.filter(
      (note): note is MessageNote => note.kind === 'message' && note.protocol === recorder.protocol,
    );
    if (messages.length > 0) return { recorder, messages };
  }
  return { recorder: RECORDERS[0], messages: [] };
}
