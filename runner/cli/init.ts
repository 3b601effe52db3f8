import { Command } from 'commander';

export function initCommand(): Command {
  return new Command('init').description('write a config and a first journey');
}
