// Reads a visit's notes.
import type { Note, RecordedExchange } from '../../core/notes.ts';
import { decoded } from './addresses.ts';
import { cookiesSent } from './cookies.ts';
import type { AppText } from './types.ts';

export function ofKind<Kind extends Note['kind']>(notes: Note[], kind: Kind): (Note & { kind: Kind })[] {
  return notes.filter((note): note is Note & { kind: Kind } => note.kind === kind);
}

export function exchangesOf(notes: Note[]): RecordedExchange[] {
  return ofKind(notes, 'exchange').map(({ exchange }) => exchange);
}

/** The text of all that the visit sent, but for its cookies. */
export function sentBy(notes: Note[]): string {
  const texts = notes.flatMap((note): string[] => {
    if (note.kind === 'socket') return [note.socket.url];
    if (note.kind === 'message') return note.direction === 'sent' ? [note.text] : [];
    if (note.kind !== 'exchange') return [];
    const { url, headers, body = '' } = note.exchange;
    return [
      url,
      body,
      ...Object.entries(headers).flatMap(([name, value]) => (/^cookie$/i.test(name) ? [] : value)),
    ];
  });
  return texts.map(decoded).join('\n');
}

export function receivedBy(notes: Note[]): AppText[] {
  return notes.flatMap((note): AppText[] => {
    if (note.kind === 'message' && note.direction === 'received')
      return [{ at: note.at, text: note.text, source: 'message' }];
    if (note.kind !== 'exchange') return [];
    const { from: at, response = '', legs = [], hops, events = [] } = note.exchange;
    const headers = legs.flatMap((leg) => Object.values(leg.headers ?? {}));
    return [
      { at, text: response, source: 'body' },
      { at, text: [...hops, ...headers].map(decoded).join('\n'), source: 'headers' },
      ...events.map((event) => ({ at: event.at, text: event.data, source: 'message' as const })),
    ];
  });
}

/** The scripts and the cookies' values that only one of several visits had. */
export function personalTextsOf(visits: Note[][]): Set<string> {
  const counts = new Map<string, number>();
  for (const notes of visits.length > 1 ? visits : []) {
    const scripts = exchangesOf(notes).flatMap(({ type, response }) => (type === 'Script' && response) || []);
    const requests = [
      ...exchangesOf(notes).flatMap(({ legs = [] }) => legs),
      ...ofKind(notes, 'socket').map(({ socket }) => socket),
    ];
    const cookies = requests.flatMap((request) => Object.values(cookiesSent(request)));
    for (const text of new Set([...scripts, ...cookies])) counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return new Set([...counts].flatMap(([text, count]) => (count === 1 ? text : [])));
}
