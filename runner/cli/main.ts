// The entry point of the command. It imports little, so that a run's first worker loads while the rest does.
import { forkAhead } from '../coordinator/first-worker.ts';

if (process.argv[2] === 'run') forkAhead();
await import('./program.ts');
