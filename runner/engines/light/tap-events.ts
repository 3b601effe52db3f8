// Turns the reports of a page's taps into the events that Chromium would send.
import { systemClockOffsetMs } from '../../core/clock.ts';
import type { CdpEvent } from '../pages/cdp-events.ts';
import { UNSENT_LOG } from '../traffic/sockets.ts';
import type { KeepaliveSender } from './keepalive.ts';
import type { Tab } from './methods.ts';
import { chromiumErrorOf, stampOf, type NetworkReports, type RequestEvents } from './network.ts';
import type { KeepaliveAnswer, KeepaliveRequest, TapReport } from './page/protocol.ts';
import { callAgent } from './runtime.ts';
import { Unsupported } from './unsupported.ts';

const OPCODES = { text: 1, binary: 2 };

export class TapEvents {
  /** How many WebSockets the pages have set out to open. */
  sockets = 0;
  /** By URL: why the relay could not open a socket. */
  readonly refusals = new Map<string, string>();
  /** An event that an earlier document may have waited for in vain. */
  unfired: string | undefined;

  constructor(
    private readonly tab: Tab,
    private readonly requests: RequestEvents,
    private readonly keepalive: KeepaliveSender,
    private readonly reports: NetworkReports,
  ) {}

  report(contextId: number, report: TapReport): void {
    const at = report.at - systemClockOffsetMs(report.at);
    const common = {
      requestId: `${contextId}.${report.id}`,
      ...stampOf(at),
    };
    const emit = (method: CdpEvent['method'], params: object = {}): void =>
      this.reports.event({ method, params: { ...common, ...params } } as CdpEvent);
    switch (report.kind) {
      case 'connect':
        this.sockets++;
        emit('Network.webSocketCreated', { url: report.url });
        emit('Network.webSocketWillSendHandshakeRequest', { request: { headers: {} } });
        break;
      case 'open':
        emit('Network.webSocketHandshakeResponseReceived');
        break;
      case 'refused': {
        const reason = this.refusals.get(report.url) ?? '';
        const errorMessage = /^\d+$/.test(reason)
          ? `response code: ${reason}`
          : chromiumErrorOf(reason, 'net::ERR_CONNECTION_FAILED');
        emit('Network.webSocketFrameError', { errorMessage });
        break;
      }
      case 'close':
        emit('Network.webSocketClosed');
        break;
      case 'unsent':
        emit('Log.entryAdded', { entry: { source: 'javascript', text: UNSENT_LOG } });
        break;
      case 'sent':
      case 'received': {
        const response = {
          opcode: report.isBinary ? OPCODES.binary : OPCODES.text,
          payloadData: report.data,
        };
        emit(report.kind === 'sent' ? 'Network.webSocketFrameSent' : 'Network.webSocketFrameReceived', {
          response,
        });
        break;
      }
      case 'event':
        emit('Network.eventSourceMessageReceived', {
          requestId: this.requests.streamOf(report.url),
          data: report.data,
        });
        break;
      case 'keepalive':
        void this.sendForPage(report.request, emit).then((answer) =>
          // It fails only if the document has gone.
          callAgent(this.tab.cdp, { contextId }, 'answered', { id: report.id, answer }).catch(
            () => undefined,
          ),
        );
        break;
      case 'input':
        this.tab.inputs.happened(report.id, at);
        break;
      case 'unfired':
        this.unfired = report.event;
        break;
      case 'notes':
        this.tab.clock.addNotes(report.notes);
        break;
      case 'unsupported':
        this.reports.unsupported(new Unsupported(report.what));
    }
  }

  private async sendForPage(
    request: KeepaliveRequest,
    emit: (method: CdpEvent['method'], params: object) => void,
  ): Promise<KeepaliveAnswer> {
    const { id: frameId, loaderId } = this.tab.frames.main;
    const postData = Buffer.from(request.body, 'base64').toString();
    emit('Network.requestWillBeSent', {
      type: 'Fetch',
      frameId,
      loaderId,
      request: { ...request, postData },
    });
    const answer = await this.keepalive.send(request).catch((error: NodeJS.ErrnoException) => {
      emit('Network.loadingFailed', {
        ...stampOf(),
        errorText: chromiumErrorOf(error.code ?? '', 'net::ERR_FAILED'),
      });
      return null;
    });
    if (!answer) return null;
    const { status, headers, body } = answer;
    if (status >= 300 && status < 400)
      this.reports.unsupported(new Unsupported('follow the redirect of a beacon or a keepalive request'));
    const response = {
      url: request.url,
      status,
      statusText: '',
      headers,
      mimeType: '',
      encodedDataLength: 0,
    };
    emit('Network.responseReceived', { ...stampOf(), type: 'Fetch', response });
    emit('Network.loadingFinished', { ...stampOf(), encodedDataLength: Buffer.byteLength(body, 'base64') });
    return answer;
  }
}
