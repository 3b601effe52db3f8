import { ddpJourney } from 'busload';

/**
 * Connects, and then only answers heartbeats. With a probe on the app, the result gives its memory for each session:
 *
 *   busload run idle.ts --url http://localhost:3000 --users 5000 --ramp 20s
 *
 * The ramp must be shorter than the hold, or the first users leave before the last have come.
 */
export default ddpJourney(
  'idle',
  async ({ ddp, step, think }) => {
    await step('connect', () => ddp.connect());
    await think(process.env.HOLD ?? '1m');
  },
  // A connection that the server drops must fail its visit, and not come back unnoticed.
  { reconnect: false },
);
