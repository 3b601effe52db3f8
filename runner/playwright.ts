export { testJourneys, type TestJourneysOptions } from './playwright/journey-tests.ts';
