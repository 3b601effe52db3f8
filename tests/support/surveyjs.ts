// A survey built with SurveyJS, as its npm packages render it.
import { readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);
const SCALE = ['Disagree', 'Neutral', 'Agree'];

const required = (elements: object[]) => ({
  elements: elements.map((element) => ({ isRequired: true, ...element })),
});

const MODEL = {
  title: 'Getting around',
  pages: [
    required([
      { type: 'radiogroup', name: 'rides', title: 'Do you ride the bus?', choices: ['Yes', 'No'] },
      { type: 'text', name: 'line', title: 'Which line?', visibleIf: "{rides} = 'Yes'" },
      {
        type: 'checkbox',
        name: 'days',
        title: 'On which days?',
        choices: ['Mon', 'Tue', 'Wed'],
        showNoneItem: true,
      },
      { type: 'dropdown', name: 'city', title: 'Your city', choices: ['Oslo', 'Lima', 'Pune'] },
      { type: 'tagbox', name: 'extras', title: 'What do you carry?', choices: ['Bag', 'Bike', 'Dog'] },
      { type: 'radiogroup', name: 'fare', title: 'Your fare', choices: ['Single'], showOtherItem: true },
    ]),
    { elements: [{ type: 'html', html: '<p>Thank you so far. The next part is about comfort.</p>' }] },
    required([
      { type: 'rating', name: 'comfort', title: 'How comfortable is it?' },
      { type: 'rating', name: 'stars', title: 'Stars for the driver', rateType: 'stars' },
      {
        type: 'matrix',
        name: 'grid',
        title: 'How far do you agree?',
        columns: SCALE,
        rows: ['It is clean', 'Choose Neutral to show that you read this'],
        eachRowRequired: true,
      },
      { type: 'boolean', name: 'pass', title: 'Do you have a pass?' },
      { type: 'boolean', name: 'car', title: 'Do you have a car?' },
      { type: 'slider', name: 'noise', title: 'How loud is it?' },
      { type: 'slider', name: 'price', title: 'What would you pay?', min: 0, max: 50 },
    ]),
    required([
      { type: 'text', name: 'mail', title: 'Where can we write to you?', inputType: 'email' },
      { type: 'text', name: 'trips', title: 'Trips a week', inputType: 'number', min: 3, max: 9 },
      { type: 'text', name: 'last', title: 'Your last trip', inputType: 'date' },
      { type: 'comment', name: 'more', title: 'Anything else?' },
    ]),
  ],
};

function file(name: string, path: string, type: string): RequestListener {
  const content = readFileSync(join(dirname(require.resolve(name)), path));
  return (_, response) => response.writeHead(200, { 'Content-Type': type }).end(content);
}

/** Pages for `site()`. The finished survey is posted to /results. */
export function surveyJsPages(model: object = MODEL) {
  return {
    '/core.js': file('survey-core', 'survey.core.min.js', 'text/javascript'),
    '/ui.js': file('survey-js-ui', 'survey-js-ui.min.js', 'text/javascript'),
    '/core.css': file('survey-core', 'survey-core.fontless.min.css', 'text/css'),
    '/': `<!doctype html><link rel="stylesheet" href="/core.css"><div id="survey"></div>
      <script src="/core.js"></script><script src="/ui.js"></script>
      <script>
        const survey = new Survey.Model(${JSON.stringify(model)});
        survey.onComplete.add(async (_, options) => {
          options.showSaveInProgress();
          await fetch('/results', { method: 'POST', body: JSON.stringify(survey.data) });
          options.showSaveSuccess();
        });
        survey.render(document.getElementById('survey'));
      </script>`,
  };
}
