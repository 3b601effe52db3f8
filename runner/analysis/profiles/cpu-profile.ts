// V8's `.cpuprofile` format. Times are microseconds.

export interface CallFrame {
  functionName: string;
  /** "0" for native code. */
  scriptId: string;
  url: string;
  /** Where the function begins, counted from 0. */
  lineNumber: number;
  columnNumber: number;
  /** Not V8's: where a source map says that the function was written. */
  origin?: { url: string; lineNumber: number };
}

export interface ProfileNode {
  id: number;
  callFrame: CallFrame;
  children?: number[];
  /** The function's own samples by line, counted from 1. */
  positionTicks?: { line: number; ticks: number }[];
}

export interface CpuProfile {
  /** The root comes first. */
  nodes: ProfileNode[];
  startTime: number;
  endTime: number;
  samples: number[];
  timeDeltas: number[];
}
