// The project's own gate, on what no machine or timing changes. tests/integration/gate.test.ts runs it.
// After a change that is meant to alter the survey app's traffic, with the app running, from this folder:
//   busload run --url http://127.0.0.1:3000 --out /tmp/gate
//   busload report /tmp/gate --format baseline --output baseline.json
import { defineConfig } from 'busload';

export default defineConfig({
  scenarios: { survey: { journey: './survey.ts' } },
  load: { users: 4, visits: 24 },
  thinkScale: 0,
  seed: 'gate',
  workers: 1,
  allowSaturation: true,
  compare: { only: ['ddp.messages', 'ddp.bytes'], tolerance: '5%' },
});
