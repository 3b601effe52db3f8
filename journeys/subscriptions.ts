import { ddpJourney } from 'busload';

/** In the bundled app: 20 KB, 200 KB, and the same 200 KB from one observer that all subscribers share. */
const PUBLICATIONS = ['articles.small', 'articles.large', 'articles.cached'];
const publication = process.env.PUBLICATION ?? 'articles.small';
if (!PUBLICATIONS.includes(publication)) throw new Error(`PUBLICATION is one of ${PUBLICATIONS.join(', ')}`);

/**
 * Connects, subscribes and disconnects. In a run of one minute, the visits that passed are the subscriptions per minute:
 *
 *   PUBLICATION=articles.large busload run subscriptions.ts --url http://localhost:3000 --users 10 --duration 1m
 */
export default ddpJourney(
  publication,
  async ({ ddp, step }) => {
    await step('connect', () => ddp.connect());
    await step('subscribe', () => ddp.subscribe(publication));
  },
  { documents: false },
);
