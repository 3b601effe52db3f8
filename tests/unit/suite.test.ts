import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SourceText, stepName } from '../../runner/playwright/step-names.ts';
import { needsOf } from '../../runner/playwright/function-source.ts';

test('the fixtures that a function wants are those that it reads when it is called', () => {
  const name = fc.stringMatching(/^[a-z]{1,6}[A-Z$_]$/);
  const tail = fc.constantFrom(
    '',
    ': { a, b }',
    ': [c]',
    ' = f(1, 2)',
    ` = '}, x'`,
    ' /* y, z) */',
    ' // w }\n',
  );
  const form = fc.constantFrom(
    '(P) => {}',
    'async (P, use) => {}',
    'function named(P) {}',
    '({ m(P) {} }).m',
  );
  const entries = fc.uniqueArray(fc.tuple(name, tail), { selector: ([key]) => key });
  fc.assert(
    fc.property(entries, form, (all, template) => {
      const pattern = all.map(([key, rest], at) => key + rest.replace(/\b([abc])\b/g, `$1${at}`)).join(', ');
      const body = (0, eval)(`(${template.replace('P', () => `{ ${pattern} }`)})`);
      const read: unknown[] = [];
      body(new Proxy({}, { get: (_, key) => (read.push(key), []) }));
      expect(needsOf(body)).toEqual(read);
    }),
    { seed: 1 },
  );
});

const SOURCE =
  "'Next' 'Password' 'hunter22' 'ul > li' `Order ${id}` `/people/${name}?key=${key}` /Page \\d/ 'the cart'";

test.each([
  ['click', { selector: 'internal:role=button[name="Next"i]' }, "click button 'Next'"],
  ['fill', { selector: 'internal:label="Password"i', value: 'hunter22' }, "fill label 'Password'"],
  ['click', { selector: 'internal:text="hunter22"i' }, "click text '…'"],
  ['click', { selector: 'internal:text="ada@example.test"i >> nth=4' }, "click text '…'"],
  ['click', { selector: 'internal:text="Order 17"i' }, "click text 'Order …'"],
  ['check', { selector: 'ul > li >> internal:text=/Page \\d/' }, "check 'ul>li' text /Page \\d/"],
  ['click', { selector: '#c-81 >> internal:describe="the cart"' }, 'click the cart'],
  ['keyboardPress', { key: 'Control+A' }, 'press Control+A'],
  ['keyboardPress', { key: 'x' }, 'press'],
  ['keyboardType', { text: 'hunter22' }, 'type'],
  ['goto', { url: '/survey/17?worker=A1' }, 'goto /survey/:id'],
  ['goto', { url: '/people/ada?key=k' }, 'goto /people/…'],
  ['goto', { url: 'https://ada:pw@other.test/' }, 'goto other.test/'],
])('%s %j is the step "%s"', (method, params, name) => {
  const call = { kind: 'input', type: 'Frame', method, params } as any;
  expect(stepName(call, 'http://app.test', new SourceText([SOURCE]), new Set(['hunter22']))).toBe(name);
});
