import { expect, test } from 'vitest';
import { entryOf, wholeQuery } from '../../runner/cli/init/entry.ts';
import { requestEndpoint, socketEndpoint } from '../../runner/cli/init/speech.ts';

const at = (path: string) => new URL(path, 'http://app.test');

test.each([
  ['/s?lang=de&session=a', '/s?lang=de&session=a', undefined, ''],
  ['/s?participant_label=P1&ok=a%20b', '/s?ok=a%20b', undefined, '?participant_label=ID&ok=a%20b'],
  ['/s?who={{%PROLIFIC_PID%}}', '/s', undefined, '?who=ID'],
  [
    '/?PROLIFIC_PID=1&STUDY_ID=2&n=3',
    '/?n=3',
    'prolific',
    '?n=3&PROLIFIC_PID=ID&STUDY_ID=busload&SESSION_ID=ID',
  ],
  ['/?assignmentId=1&workerId=2', '/', 'turk', '?assignmentId=ID&hitId=busload&workerId=ID'],
])('what names one person in %s differs for each visit', (given, kept, panel, query) => {
  const entry = entryOf(at(given).href);
  expect([entry.url, entry.panel, wholeQuery(entry, 'ID')]).toEqual([at(kept).href, panel, query]);
});

test.each([
  ['/sockjs/123/abc/websocket', '["{\\"msg\\":\\"connect\\"}"]', { protocol: 'ddp' }],
  ['/io/?EIO=4&transport=websocket', '40/stars,', { protocol: 'socketio', namespace: '/stars' }],
  ['/api', '{"type":"connection_init"}', { protocol: 'graphql' }],
  ['/live', '{"type":"connect"}', { protocol: 'websocket' }],
  ['/live', '', { protocol: 'websocket' }],
])('a socket at %s that begins with %s is known', (path, sent, endpoint) => {
  expect(socketEndpoint(at(path), sent)).toMatchObject(endpoint);
});

test.each([
  ['/api', '{"query":"query Me { me { id } }"}', 'application/json', 'graphql'],
  ['/api?query={me}', '', 'application/json', 'graphql'],
  ['/search', '{"query":"query buses"}', 'application/json', undefined],
  ['/search?query={"line":4}', '', 'application/json', undefined],
  ['/feed', '', 'text/event-stream; charset=utf-8', 'events'],
  ['/socket.io/?EIO=4&transport=polling', '40', 'text/plain', 'socketio'],
])('a request to %s with %s is known', (path, body, type, protocol) => {
  expect(requestEndpoint(at(path), body, type)?.protocol).toBe(protocol);
});
