// The machines of a run that has several.
import type { Timing } from './summary.ts';

/** Of every `period` users or arrivals of a load, a machine takes those at these `places`, counted from 0. */
export interface Share {
  period: number;
  places: number[];
}

export interface MachineInfo {
  name: string;
  labels: Record<string, string>;
  /** Its part of the load, from 0 to 1. */
  share: number;
  /** How far its clock was ahead of the coordinator's. The error is at most half of `roundTripMs`. */
  clockOffsetMs: number;
  roundTripMs: number;
}

export type MachineState = 'working' | 'silent' | 'lost' | 'done';

/** `machine` counts from 1. */
export interface MachineEvent {
  type: 'machine';
  second: number;
  machine: number;
  state: MachineState;
}

export interface VisitResults {
  visits: { started: number; passed: number; failed: number };
  /** Of all steps together. */
  response: Timing;
}

export interface MachineSummary extends MachineInfo, VisitResults {
  state: MachineState;
  /** Seconds in which the coordinator had had no message from it for over 3 s. */
  silentSeconds: number;
  cores: number | null;
  cpu: { mean: number | null; max: number | null };
  memory: { max: number | null };
  saturatedSeconds: number;
}

export interface LabelSummary extends VisitResults {
  machines: string[];
  steps: Record<string, Timing>;
}
