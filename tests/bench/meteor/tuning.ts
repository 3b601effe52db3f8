// The plants that the rules may be tuned on: four for each everyday cause, and eight healthy apps.
import type { Plant } from './app.ts';
import { BLOCKING_CALLS } from './blocking-call.ts';
import { HEALTHY } from './healthy.ts';
import { HOT_FUNCTIONS } from './hot-function.ts';
import { LARGE_SUBSCRIPTIONS } from './large-subscription.ts';
import { MISSING_INDEXES } from './missing-index.ts';
import { OBSERVERS } from './observers.ts';

export const PLANTS: Plant[] = [
  ...MISSING_INDEXES,
  ...LARGE_SUBSCRIPTIONS,
  ...BLOCKING_CALLS,
  ...OBSERVERS,
  ...HOT_FUNCTIONS,
  ...HEALTHY,
];
