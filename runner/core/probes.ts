// Probes: what to sample, the samples and the CPU profiles. What a probe cannot measure is absent, never zero.

/** Some processes of one machine. */
export type ProbeTarget =
  | { kind: 'pid'; pid: number }
  | { kind: 'port'; port: number }
  /** Below the root of the cgroups, such as `/system.slice/app.service`. */
  | { kind: 'cgroup'; path: string }
  | { kind: 'container'; container: string };

/** A series of a Prometheus endpoint. `text` is how the user wrote it, and names it in the results. */
export interface SeriesSelector {
  text: string;
  metric: string;
  labels: Record<string, string>;
}

/** A `url` may hold a password, until `storedProbe` has taken it out. */
export type ProbeSpec =
  | ProbeTarget
  /** The app that the config's `server` started. */
  | { kind: 'server' }
  | { kind: 'ssh'; host: string; user: string | null; sshPort: number | null; target: ProbeTarget }
  | { kind: 'prometheus'; url: string; series: SeriesSelector[] }
  | { kind: 'mongodb'; url: string }
  | { kind: 'inspect'; host: string; port: number; profile: boolean; intervalMs?: number };

/** A sample lists at most this many processes. */
export const MAX_PROCESSES = 32;

export interface ProcessSample {
  /** 0 if the probe cannot tell. */
  pid: number;
  parent?: number;
  /** The program, such as `node` or `mongod`. */
  name: string;
  cpuMs: number;
  memory: number;
  /** 1 for a program that is held to one core, such as Node or Python. Absent if it can use every core. */
  maxCores?: number;
  /** Of `cpuMs`, what its one working thread used, if it has one. The process is full when this nears `overMs`. */
  mainThreadMs?: number;
  /** How long that thread was ready to run, and had to wait for a core. */
  queuedMs?: number;
}

export interface HostSample {
  cores?: number;
  /** Shares of all cores, from 0 to 1. `busy` includes `steal`, which a hypervisor gave to others. */
  busy?: number;
  steal?: number;
  /** The load average over a minute. */
  load?: number;
  /** In `overMs`, over all interfaces but loopback. */
  receivedBytes?: number;
  sentBytes?: number;
  /** The generator runs on this host too. */
  local?: true;
}

/** A kind of query that read far more documents than it returned. */
export interface ScanningQuery {
  collection: string;
  /** Its filter, without values. */
  shape: string;
  /** An index that would serve it. Absent if no one index would. */
  index?: Record<string, 1 | -1>;
  /** It used an index, but one that left most of the search undone. */
  hasIndex: boolean;
  /** How many were running as the sample was taken. */
  running: number;
  /** The documents of one such query, if MongoDB explained it. */
  examined?: number;
  returned?: number;
}

export type PollReason =
  | 'no-oplog'
  | 'disabled'
  | 'ordered'
  | 'skip'
  | 'limit'
  | 'unsorted-limit'
  | 'operator'
  | 'projection'
  | 'other';

/** A Meteor app's live queries of one collection, shape and driver. */
export interface ObserverGroup {
  collection: string;
  /** Their selector, without values. */
  shape: string;
  driver: 'oplog' | 'changeStreams' | 'polling';
  pollReason?: PollReason;
  observers: number;
  /** Those who share the observers, and the documents that the observers hold. */
  subscribers: number;
  documents: number;
  /** How often they ran their query again in `overMs`, at least. It is estimated from a few of them. */
  polls: number;
  /** The fields whose values keep the observers from being shared, and whether one of them is a time. */
  differsIn: string[];
  differsInTime: boolean;
  /** They hold much the same documents, so one observer could serve them all. */
  isRedundant: boolean;
}

export interface MongoSample {
  /** Counts are of `overMs`, and leave out the probe's own commands. */
  operations: Record<'insert' | 'query' | 'update' | 'delete' | 'getmore' | 'command', number>;
  connections: number;
  /** Operations that wait for a lock or a ticket. */
  queued?: number;
  /** Entries written to the oplog. Absent without a replica set. */
  oplog?: number;
  /** Documents that queries examined, and that they returned. */
  scanned?: number;
  returned?: number;
  /** Absent if the running queries were not looked at. */
  scans?: ScanningQuery[];
}

/** Times and counts are of the `overMs` before the sample; levels are of its end. */
export interface ProbeSample {
  overMs: number;
  /** Of all the probe's processes. */
  cpuMs?: number;
  memory?: number;
  /** The busiest of those that are alive. */
  processes?: ProcessSample[];
  /** A cgroup's CPU limit, and the share of its periods, from 0 to 1, in which it was throttled. */
  limit?: { cores: number; throttled?: number };
  host?: HostSample;
  /** The open files of the process that is nearest to its limit. */
  files?: { open: number; limit?: number };
  /** Open sockets, of all the processes. */
  sockets?: number;
  /** How late Node's event loop ran a timer. */
  loopDelay?: { meanMs: number; maxMs: number };
  /** Pauses for garbage collection. */
  gc?: { count: number; totalMs: number; maxMs?: number };
  heap?: { used: number; limit?: number };
  mongo?: MongoSample;
  observers?: ObserverGroup[];
  /** Named Prometheus series: a gauge's value, or a counter's rate per second. */
  series?: Record<string, number>;
}

export type OwnerKind =
  | 'app'
  | 'npm'
  | 'meteor'
  | 'gc'
  | 'json'
  | 'sync-io'
  | 'compression'
  | 'native'
  /** Node's own JavaScript. */
  | 'node'
  | 'pypi'
  /** Python's standard library. */
  | 'python'
  | 'unknown';

/** Each moment of a profile has one owner. `name` is a package's, or words such as `garbage collection`. */
export interface Owner {
  kind: OwnerKind;
  name: string;
}

export interface OwnerTime extends Owner {
  ms: number;
}

export interface FunctionTime {
  name: string;
  /** `file:line`, or empty for native code. */
  location: string;
  owner: Owner;
  /** In the function itself, without what it called. */
  ms: number;
}

/** A call in the flame graph. Its time includes its children's, and that of those too small to keep. */
export interface ProfileFrame extends FunctionTime {
  children: ProfileFrame[];
}

export interface ProfileSummary {
  phase: 'light' | 'peak';
  /** The first and last second that were profiled. */
  fromSecond: number;
  toSecond: number;
  /** The mean over those seconds. */
  users: number;
  /** The `.cpuprofile`, from the run's folder; null if it could not be written. */
  file: string | null;
  durationMs: number;
  /** The time in which the main thread was not idle. The owners' times add up to it. */
  busyMs: number;
  /** Largest first. `functions` holds the first 50 in a summary, and 300 in a `Profile`. */
  owners: OwnerTime[];
  functions: FunctionTime[];
}

export interface Profile extends ProfileSummary {
  tree: ProfileFrame;
}

/** `before` and `after` are percent of the profiled time, so 100 is a main thread that is full. */
export interface ShareChange {
  before: number;
  after: number;
}

/** What grew most comes first, and what shrank most comes last. */
export interface ProfileDifference {
  owners: (Owner & ShareChange)[];
  functions: (Omit<FunctionTime, 'ms'> & ShareChange)[];
}

export type SampleEvent = { type: 'probe'; second: number; name: string; old?: true } & ProbeSample;

export type ProbeEvent =
  | SampleEvent
  /** Replaces an earlier profile of the same probe and phase. */
  | { type: 'profile'; name: string; old?: true; profile: Profile }
  /** This second is in a profile that was kept. */
  | { type: 'profiling'; second: number; name: string; old?: true };

export interface MeanAndMax {
  mean: number;
  max: number;
}

/** Covers the time after the warm-up. CPU is percent of one core. */
export interface ProbeSummary {
  cpu: { mean: number | null; max: number | null };
  /** Counts only the work of the seconds that were sampled; null if they hold under half of it. */
  cpuMsPerVisit: number | null;
  memory: {
    max: number | null;
    /** In a run that held 1,000 or more sessions open: the growth for each. */
    perSession?: number;
  };
  /** The share of the run, from 0 to 1, that the samples cover. */
  coverage?: number;
  /** The busiest, if there were several. The mean is over each one's life. */
  processes?: { pid: number; name: string; cpu: MeanAndMax; memory: { max: number } }[];
  limit?: { cores: number; throttled?: MeanAndMax };
  host?: {
    cores?: number;
    busy?: MeanAndMax;
    steal?: MeanAndMax;
    load?: MeanAndMax;
    receivedBytesPerSecond?: MeanAndMax;
    sentBytesPerSecond?: MeanAndMax;
  };
  files?: { max: number; limit?: number };
  sockets?: MeanAndMax;
  loopDelay?: MeanAndMax;
  /** `share` is of the sampled time, from 0 to 1. */
  gc?: { count: number; share: number; maxMs?: number };
  heap?: { max: number; limit?: number };
  mongo?: {
    operationsPerSecond: MeanAndMax;
    connections: MeanAndMax;
    queued?: MeanAndMax;
    oplogPerSecond?: MeanAndMax;
  };
  series?: Record<string, MeanAndMax>;
  profiles?: {
    light?: ProfileSummary;
    peak?: ProfileSummary;
    /** From light to peak. */
    difference?: ProfileDifference;
    /** The seconds that those profiles cover. */
    seconds: number[];
  };
}

/** What the dashboard and the report are shown of one probe's profiles. */
export interface ProfileView {
  probe: string;
  light?: Profile;
  peak?: Profile;
  difference?: ProfileDifference;
}
