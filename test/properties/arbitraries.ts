import fc from 'fast-check';
import { type Item, PDF, PNG } from '../support/histories.ts';

const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });

export const text = fc.oneof(
  fc.constantFrom('Fix the bug', '', ' \n', 'añ雪🙂', 'ends in a space ', 'half \ud83d', 'data: [DONE]\n\n'),
  fc.string({ unit: 'grapheme', maxLength: 8 }),
);
const id = fc.constantFrom('c1', 'c2', 'c3', '', 'fn.grep:0', 'fn:grep.0', '雪', 'x'.repeat(70), '__proto__');
const LONG = 'n'.repeat(140);
export const toolName = fc.constantFrom(
  'read',
  'edit',
  'mcp.files/read',
  '読む',
  `${LONG}a`,
  `${LONG}b`,
  'constructor',
);

const file = fc.constantFrom(
  { type: 'image/png', data: PNG },
  { type: 'image/jpeg', data: PNG },
  { type: 'image/png', data: PNG.replace(/.{40}/g, '$&\n').replaceAll('=', '') },
  { type: 'image/png', data: '' },
  { type: 'image/svg+xml', data: btoa('<svg/>') },
  { type: 'application/pdf', data: PDF },
);
const parts = fc.array(fc.oneof({ arbitrary: text, weight: 3 }, file), { maxLength: 3 });
const call = fc.record({ id, name: toolName, json: fc.constantFrom('{}', '{"path":"a"}', '', '{"path":"cu', '[1]') });

const userItem = fc.record({ role: fc.constant('user'), parts });
const resultItem = fc.record({ role: fc.constant('result'), id, name: toolName, parts, failed: maybe(fc.boolean()) });
const assistantItem = fc.record({
  role: fc.constant('assistant'),
  text: maybe(text),
  thinking: maybe(text),
  calls: maybe(fc.array(call, { maxLength: 3 })),
});
/** Calls and all their results, the last first. */
const step = fc
  .tuple(fc.array(call, { minLength: 1, maxLength: 3 }), parts)
  .map(([calls, parts]) => [
    { role: 'assistant', calls },
    ...calls.toReversed().map(({ id, name }) => ({ role: 'result', id, name, parts })),
  ]);
const single = fc.oneof(userItem, assistantItem, resultItem, fc.record({ role: fc.constant('system'), text }));

export const history = fc
  .array(fc.oneof({ arbitrary: single.map((item) => [item]), weight: 4 }, step), { maxLength: 7 })
  .map((groups) => groups.flat() as Item[]);

const properties = { id: { type: 'string' }, url: { anyOf: [{ type: 'string' }, { type: 'null' }] } };
const $defs = { Args: { type: 'object', properties }, Either: { oneOf: [{ $ref: '#/$defs/Args' }, { $ref: '#' }] } };
const schema = fc.constantFrom<unknown>(
  undefined,
  {},
  { type: 'object', properties },
  { type: ['object', 'null'], properties },
  { type: 'object', properties, anyOf: [{ required: ['id'] }, { required: ['url'] }] },
  { allOf: [{ properties }, { oneOf: [{ required: ['id'] }] }] },
  { $ref: '#/$defs/Args', $defs },
  { $ref: '#/$defs/Either', $defs },
);
export const tools = fc.array(fc.record({ name: toolName, description: maybe(text), parameters: schema }), {
  maxLength: 3,
});
