import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, writeJson } from '../../src/lib/exact-json.ts';

const longNumber = fc.stringMatching(/^-?[1-9](\d{15,30}|\.\d{15,30}|e-?[1-9]\d\d)$/);
/** Strings that look like the text around a number. */
const string = fc
  .array(fc.oneof(fc.constantFrom('"', '\\', ':', ',', '[', '$1', 'é'), longNumber), { maxLength: 4 })
  .map((pieces) => JSON.stringify(pieces.join('')));
const { json } = fc.letrec((again) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(longNumber, string, fc.constantFrom('true', 'false', 'null', '-1.5', '0')),
    fc.array(again('json'), { maxLength: 3 }).map((items) => `[${items}]`),
    fc
      .tuple(fc.constantFrom('"__proto__"', '"a\\\\"', '"toJSON"'), again('json'))
      .map(([key, value]) => `{${key}:${value}}`),
  ),
}));

test('JSON is written as it was read, and looks to other code as the built-in parser reads it', () => {
  fc.assert(
    fc.property(json, (text) => {
      expect(writeJson(parseJson(text))).toBe(text);
      expect(JSON.stringify(parseJson(text))).toBe(JSON.stringify(JSON.parse(text)));
    }),
    { seed: 1, numRuns: 500 },
  );
});
