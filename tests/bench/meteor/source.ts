// Builds the source text of the plants' servers and journeys.

/** A `server/main.js`. Its body can fill a collection in bulk with `seed`, and wait with `sleep`. */
export const server = (body: string): string => `import { Meteor } from 'meteor/meteor';
import { Mongo } from 'meteor/mongo';
import { Random } from 'meteor/random';
import { check } from 'meteor/check';
${body.trim()}
async function seed(collection, count, make) {
  for (let from = 0; from < count; from += 10000) {
    const length = Math.min(10000, count - from);
    const batch = Array.from({ length }, (_, i) => ({ _id: 'd' + (1e7 + from + i), ...make(from + i) }));
    await collection.rawCollection().insertMany(batch);
  }
}
function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
`;

/** A journey that is the same before and after the change, and keeps no documents. */
export const journey = (body: string) => (): string => `import { ddpJourney } from 'busload';
export default ddpJourney('study', async ({ ddp, step, think, random }) => {
  ${body.trim()}
}, { documents: false });
`;

/** A function's name, and the place where `source` declares it. */
export function declared(source: string, name: string): string[] {
  const declaration = new RegExp(`(function|const) ${name}\\b`);
  const index = source.split('\n').findIndex((line) => declaration.test(line));
  if (index < 0) throw new Error(`${name} is not declared.`);
  return [name, `server/main.js:${index + 1}`];
}
