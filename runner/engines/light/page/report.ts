// How the page reports to Node by itself.
import { now, systemClockOffsetMs } from '../../../core/page-time.ts';
import { TAP_BINDING, type TapEvent } from './protocol.ts';

const binding = Reflect.get(globalThis, TAP_BINDING) as (text: string) => void;
Reflect.deleteProperty(globalThis, TAP_BINDING);
const { stringify } = JSON;
let ids = 0;

export function newId(): number {
  return ++ids;
}

export function reportTime(): number {
  return now() + systemClockOffsetMs();
}

export function report(id: number, event: TapEvent, at = reportTime()): void {
  binding(stringify({ id, at, ...event }));
}

export function toBase64(data: ArrayBufferLike | ArrayBufferView): string {
  const bytes = ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
  return (bytes as unknown as { toBase64(): string }).toBase64();
}
