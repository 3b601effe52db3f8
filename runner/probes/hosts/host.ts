export interface Descriptors {
  open: number;
  sockets: number;
}

/** Files by path. One that is missing, empty or not readable is absent. */
export type Texts = Map<string, string>;

/** A Linux machine, this one or another, as far as /proc and /sys show it. */
export interface Host {
  local: boolean;
  pageBytes: number;
  pids(): Promise<number[]>;
  /** `atMs` is when they were read, on a clock of the host's. */
  read(paths: string[]): Promise<{ texts: Texts; atMs: number }>;
  descriptors(pids: number[]): Promise<Map<number, Descriptors>>;
  /** The file names of their executables, which a process cannot change as it can its title. */
  programs(pids: number[]): Promise<Map<number, string>>;
  listeners(port: number): Promise<number[]>;
  /** The first process of a running Docker or Podman container. */
  containerPid(container: string): Promise<number | undefined>;
}

export function programOf(executable: string): string {
  return executable.replace(/^.*[/\\]| \(deleted\)$/g, '');
}
