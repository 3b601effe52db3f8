import { expect, test } from 'vitest';
import { shapeOfMessage } from '../../runner/protocols/ddp/format.ts';
import { VisitValues } from '../../runner/redaction/values.ts';

const valuesOf = (row = {}, source = '') => new VisitValues({ secrets: [], source, values: [] }, row, 1e6);

test('a name is hidden when the app splits it or changes its case', () => {
  const values = valuesOf({ name: 'Zelda van Quixwort' });
  values.addTyped('Yorick');
  expect(values.scrubName('POST /p/zelda-quixwort/YORICK/save')).toBe('POST /p/<value>-<value>/<value>/save');
  expect(values.scrubText('No user Quixwort or yorick')).toBe('No user <value> or <value>');
});

test('ordinary words in what was typed or in the row rename no route', () => {
  const values = valuesOf({ arm: 'Control', title: 'Final Survey' }, `page.goto('/survey')`);
  values.addTyped('Please save my answers');
  expect(values.scrubName('POST /survey/control/answers/save')).toBe('POST /survey/control/answers/save');
});

test.each([
  ['Ottoline is not enrolled\n', 'Got: Ottoline is not enrolled'],
  ['42["joined",{"who":"ottoline"}]', 'Got: ottoline'],
  ['43/lobby,7["ottoline"]', 'Got: ottoline'],
])('what the app sent in %j is hidden in an error', (sent, error) => {
  const values = valuesOf();
  values.add(sent);
  expect(values.scrubText(error)).toBe('Got: <value>');
});

test("a shape keeps the names of fields, and not a table's keys", () => {
  const shape = (message) => JSON.parse(shapeOfMessage(JSON.stringify(message), (key) => key));
  const fields = { scores: { ann: 1, bob: 2 }, 'Ann Lee': 3, last: { by: 'ann', at: { $date: 4 } } };
  expect(shape({ fields }).fields).toEqual({
    scores: { '<key 1>': '<number>', '<key 2>': '<number>' },
    '<key 2>': '<number>',
    last: { by: '<text 3>', at: { $date: '<number>' } },
  });
  expect(shape({ params: [{ $set: { page: 2 } }] }).params).toEqual([{ $set: { page: '<number>' } }]);
});
