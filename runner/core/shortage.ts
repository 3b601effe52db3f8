// What the machine can run out of. That is a fault neither of the app nor of busload's code.

export interface Shortage {
  cause: string;
  hint: string;
}

const DISK_FULL = { cause: 'the disk is full', hint: 'make room, or choose a folder on another disk' };
const BY_CODE = new Map<unknown, Shortage>([
  ['ENOSPC', DISK_FULL],
  ['EDQUOT', { ...DISK_FULL, cause: 'the disk quota is used up' }],
  ['EFBIG', { cause: 'a file is as large as the system allows', hint: 'raise "ulimit -f"' }],
  ['EMFILE', { cause: 'the process ran out of open files', hint: 'raise "ulimit -n"' }],
  ['ENFILE', { cause: 'the machine ran out of open files', hint: 'raise fs.file-max' }],
  ['ENOMEM', { cause: 'the machine ran out of memory', hint: 'send fewer users from it' }],
]);

export function shortageOf(thrown: unknown): Shortage | undefined {
  return thrown instanceof Error && 'code' in thrown ? BY_CODE.get(thrown.code) : undefined;
}

/** Like `shortageOf`, but also for the system's other refusals, such as a folder that has become read-only. */
export function refusalOf(thrown: unknown): Shortage | undefined {
  const isOfSystem = thrown instanceof Error && 'syscall' in thrown;
  return (
    shortageOf(thrown) ??
    (isOfSystem ? { cause: thrown.message, hint: 'choose a folder that you may write to' } : undefined)
  );
}
