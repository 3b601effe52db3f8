import { testJourneys } from 'busload/playwright';

testJourneys('../journeys', { data: '../journeys/people.csv' });
