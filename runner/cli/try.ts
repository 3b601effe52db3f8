import { Command } from 'commander';

export function tryCommand(): Command {
  return new Command('try').description('make one visit, step by step');
}
