// Lightpanda drops a beacon, and cuts a `keepalive` request off with its document. So Node sends both.
import { MAX_KEEPALIVE_BYTES, type KeepaliveAnswer, type KeepaliveRequest } from './protocol.ts';
import { newId, report, toBase64 } from './report.ts';

const answers = new Map<number, (answer: KeepaliveAnswer) => void>();

async function sendFromNode(
  request: Request,
  how: Pick<KeepaliveRequest, 'credentials' | 'isRead'>,
): Promise<Response> {
  const { url, method } = request;
  const id = newId();
  const body = toBase64(await request.arrayBuffer());
  report(id, {
    kind: 'keepalive',
    request: { url, method, body, headers: Object.fromEntries(request.headers), from: location.href, ...how },
  });
  const answer = await new Promise<KeepaliveAnswer>((resolve) => answers.set(id, resolve));
  answers.delete(id);
  if (!answer) throw new TypeError('Failed to fetch');
  return new Response(
    answer.body ? Uint8Array.from(atob(answer.body), (byte) => byte.charCodeAt(0)) : null,
    answer,
  );
}

export function takeAnswer({ id, answer }: { id: number; answer: KeepaliveAnswer }): void {
  answers.get(id)?.(answer);
}

export function tapKeepalive(): void {
  const { fetch: nativeFetch } = globalThis;
  Navigator.prototype.sendBeacon = (url, body): boolean => {
    const parts =
      body instanceof FormData
        ? [...body.values()]
        : [body instanceof URLSearchParams ? String(body) : (body ?? '')];
    if (new Blob(parts as BlobPart[]).size > MAX_KEEPALIVE_BYTES) return false;
    sendFromNode(new Request(String(url), { method: 'POST', body }), {
      credentials: 'include',
      isRead: false,
    }).catch(() => undefined);
    return true;
  };
  globalThis.fetch = function fetch(input, init): Promise<Response> {
    if (!init?.keepalive) return nativeFetch(input, init);
    return sendFromNode(new Request(input, init), {
      credentials: init.credentials ?? 'same-origin',
      isRead: init.mode !== 'no-cors',
    });
  };
}
