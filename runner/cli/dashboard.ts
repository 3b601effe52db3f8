import { Command } from 'commander';

export function dashboardCommand(): Command {
  return new Command('dashboard').description('browse past runs');
}
