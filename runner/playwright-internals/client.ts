// Playwright's own client, with busload in the place of its server. A journey so gets Playwright's `page`, locators
// and `expect`, and each call that they make arrives here as a message of Playwright's protocol.
import { playwrightTest } from './test-runner.ts';
import { messageOf } from '../core/errors.ts';

export interface Ref {
  guid: string;
}

export interface ClientCall extends Ref {
  /** The class and the method in Playwright's protocol. */
  type: string;
  method: string;
  params: Record<string, unknown>;
  /** What the journey called, such as `locator.click`. */
  apiName: string;
  /** It is not the first message of what the journey called. */
  internal: boolean;
  timeoutMs: number;
}

/** An error may have Playwright's call log, and the details of a failed assertion. */
export type CallError = Error & { log?: string[]; details?: object };

interface Owner {
  _type: string;
}

interface Connection {
  onmessage(message: Ref & { id?: string; method: string; params: ClientCall['params'] }): void;
  sendMessageToServer(object: Owner, method: string, params: object, options: SendOptions): Promise<unknown>;
  dispatch(message: object): void;
  useRawBuffers(): void;
  getObjectWithKnownName(guid: string): unknown;
}

interface SendOptions {
  apiName?: string;
  internal?: boolean;
  timeout?: number;
}

export const ROOT: Ref = { guid: '' };
/** A message that gets no answer: Playwright's client announces the start and the end of a wait of its own. */
export const WAIT_INFO = '__waitInfo__';

export class PlaywrightClient {
  private readonly connection: Connection;
  private objects = 0;

  /** `serve` is called in the asynchronous context of the journey's call. */
  constructor(serve: (call: ClientCall) => Promise<unknown>) {
    const { _connection: sample } = playwrightTest().chromium as unknown as { _connection: Connection };
    const connection = new (sample.constructor as new () => Connection)();
    this.connection = connection;
    connection.useRawBuffers();
    // Only the sender knows the name of the API, and it passes the message on before it returns.
    let sending: { type: string; options: SendOptions };
    const send = connection.sendMessageToServer.bind(connection);
    connection.sendMessageToServer = (object, method, params, options) => {
      sending = { type: object._type, options };
      return send(object, method, params, options);
    };
    connection.onmessage = ({ id, guid, method, params }) => {
      const { type, options } = sending;
      const { apiName = `${type}.${method}`, internal = false, timeout: timeoutMs = 0 } = options;
      const serving = serve({ guid, type, method, params, apiName, internal, timeoutMs });
      if (id === undefined || method === WAIT_INFO) return;
      serving.then(
        (result) => connection.dispatch({ id, result }),
        (error: CallError) => {
          const { name, log, details: errorDetails } = error;
          connection.dispatch({
            id,
            error: { error: { name, message: messageOf(error) } },
            log,
            errorDetails,
          });
        },
      );
    };
  }

  /** Makes one of the client's objects. It is disposed of with its parent. */
  create(parent: Ref, type: string, initializer: object = {}): Ref {
    const guid = `${type}@${++this.objects}`;
    this.emit(parent, '__create__', { type, guid, initializer });
    return { guid };
  }

  emit({ guid }: Ref, method: string, params: object = {}): void {
    this.connection.dispatch({ guid, method, params });
  }

  objectOf<Type>({ guid }: Ref): Type {
    return this.connection.getObjectWithKnownName(guid) as Type;
  }
}
