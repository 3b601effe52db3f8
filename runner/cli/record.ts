import { Command } from 'commander';

export function recordCommand(): Command {
  return new Command('record').description('turn a browser journey into a protocol journey');
}
