// What has been said on one connection, as far as later messages are read by it.
import type { Message } from './messages.ts';
import type { Request } from './pairing.ts';

const MAX_HEARD = 2000;
const MAX_DONE = 50;
/** A page answers the server's heartbeat within this time. */
const ANSWER_MS = 50;

function addBounded(set: Set<string>, item: string): void {
  const [oldest = ''] = set;
  if (set.add(item).size > MAX_HEARD) set.delete(oldest);
}

export class History {
  /** The latest message of the client's that is no heartbeat. */
  lastSent: Request | undefined;
  /** The latest messages with an id that wait no more. A refusal or a result may still follow. */
  private done: Request[] = [];
  /** The fields and ids that the server has sent. */
  private readonly heard = new Set<string>();
  private readonly sentIds = new Set<string>();
  private pingedAt = -Infinity;

  isNewField(field: string): boolean {
    return !this.heard.has(field);
  }

  isNewId(id: string): boolean {
    return !this.heard.has(`#${id}`) && !this.sentIds.has(id);
  }

  hasSentId(id: string): boolean {
    return this.sentIds.has(id);
  }

  /** Whether it is the page's answer to a heartbeat, whatever its name. Only the first message after one can be. */
  takeHeartbeatAnswer(id: string | undefined, fieldCount: number, at: number): boolean {
    const isPrompt = at - this.pingedAt <= ANSWER_MS;
    this.pingedAt = -Infinity;
    return isPrompt && id === undefined && fieldCount <= 1;
  }

  sent(request: Request): void {
    this.lastSent = request;
    if (request.id !== undefined) addBounded(this.sentIds, request.id);
  }

  received({ id, kind, isHeartbeat }: Message, fields: Iterable<string>, at: number): void {
    for (const field of fields) addBounded(this.heard, field);
    if (id !== undefined) addBounded(this.heard, `#${id}`);
    if (isHeartbeat && !/pong|ack/i.test(kind)) this.pingedAt = at;
  }

  finished(request: Request): void {
    if (request.id !== undefined) this.done = [...this.done.slice(1 - MAX_DONE), request];
  }

  finishedWithId(id: string | undefined): Request | undefined {
    return this.done.findLast((one) => one.id === id);
  }
}
