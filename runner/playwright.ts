export { testJourneys, type TestJourneysOptions } from './suite/journey-tests.ts';
