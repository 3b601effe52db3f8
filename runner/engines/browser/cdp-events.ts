// The fields that busload reads of Chromium's events. Timestamps are seconds on a monotonic clock.
import { systemLeadMs } from '../../journey/clock.ts';

interface Stamped {
  requestId: string;
  timestamp: number;
}

export interface Response {
  status: number;
  encodedDataLength: number;
  fromDiskCache?: boolean;
}

interface SocketFrame extends Stamped {
  response: { opcode: number; payloadData: string };
}

interface Events {
  'Network.requestWillBeSent': Stamped & {
    wallTime: number;
    type?: string;
    frameId?: string;
    request: { url: string; method: string; postData?: string; hasPostData?: boolean };
    redirectResponse?: Response;
  };
  'Network.requestServedFromCache': { requestId: string };
  'Network.responseReceived': Stamped & { type: string; response: Response };
  'Network.dataReceived': Stamped & { encodedDataLength: number };
  'Network.loadingFinished': Stamped & { encodedDataLength: number };
  'Network.loadingFailed': Stamped & { errorText: string; canceled?: boolean };
  'Network.webSocketCreated': { requestId: string; url: string };
  'Network.webSocketWillSendHandshakeRequest': Stamped & { wallTime: number };
  'Network.webSocketFrameSent': SocketFrame;
  'Network.webSocketFrameReceived': SocketFrame;
  'Network.webSocketClosed': Stamped;
  'Page.frameNavigated': { frame: { id: string; parentId?: string; loaderId: string } };
  'Page.frameDetached': { frameId: string };
  'Runtime.bindingCalled': { name: string; payload: string };
  'Runtime.consoleAPICalled': { type: string; args: { value?: unknown; description?: string }[] };
  'Runtime.exceptionThrown': {
    exceptionDetails: { text: string; exception?: { value?: unknown; description?: string } };
  };
}

export type CdpEvent = { [Method in keyof Events]: { method: Method; params: Events[Method] } }[keyof Events];
export type Params<Method extends keyof Events> = Events[Method];

/** Turns the network's timestamps into times of `now()`, going by the events that carry both. */
export class NetworkClock {
  private offsetMs = 0;

  set({ wallTime, timestamp }: { wallTime: number; timestamp: number }): void {
    this.offsetMs ||= (wallTime - timestamp) * 1000 - systemLeadMs(wallTime * 1000);
  }

  read({ timestamp }: { timestamp: number }): number {
    return timestamp * 1000 + this.offsetMs;
  }
}
