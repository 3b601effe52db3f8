import { ddpJourney } from 'busload';

/**
 * An HTTP service of the bundled app, with no DDP. Each user makes one visit a second, so this sends 100 requests a second:
 *
 *   busload run service.ts --url http://localhost:3000 --users 50 --pace 1s --ramp 1s --duration 1m
 */
export default ddpJourney('service', async ({ http, step, random }) => {
  const stop = random.int(1, 40);
  await step('departures', async () => {
    const { departures } = (await http.get(`/api/departures?stop=${stop}`)).json<{ departures: unknown[] }>();
    if (departures.length === 0) throw new Error('No bus leaves from the stop');
  });
  await step('report', async () => {
    const echoed = (await http.post('/api/echo', { json: { stop } })).json<{ stop: number }>();
    if (echoed.stop !== stop) throw new Error('The service answered for another stop');
  });
});
