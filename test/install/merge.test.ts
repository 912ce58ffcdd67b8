import fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { type SettingEntry, toSetEntries } from '../../src/agents/shared/install.ts';
import { merge, unmerge } from '../../src/install/merge.ts';

const ENTRIES: SettingEntry[] = [
  ...toSetEntries({ model: 'auto', env: { A: '1', B: '2' } }),
  { how: 'add', at: ['hooks', 'Stop'], value: { ours: [1] } },
];
const gap = fc.constantFrom('', ' ', '\n', '\r\n\t', ' // note, }\n', '/* note ] */');
const list = (open: string, close: string, members: fc.Arbitrary<string>[]) =>
  fc
    .tuple(fc.tuple(...members.map((member) => fc.option(fc.tuple(gap, member, gap), { freq: 3 }))), fc.boolean(), gap)
    .map(([all, trailing, last]) => {
      const present = all.flatMap((parts) => parts?.join('') ?? []);
      return `${open}${present.join()}${trailing && present.length > 0 ? ',' : ''}${last}${close}`;
    });
const pair = (key: string, value: fc.Arbitrary<string>) => value.map((text) => `"${key}": ${text}`);
const one = fc.constant('1');
const settings = list('{', '}', [
  pair('model', one),
  pair('env', list('{', '}', [pair('B', one), pair('C', one)])),
  pair('hooks', list('{', '}', [pair('Stop', list('[', ']', [one, one]))])),
]);

function valuesOf(text: string) {
  const errors = [];
  const value = parse(text, errors, { allowTrailingComma: true });
  expect(errors, text).toEqual([]);
  return value;
}

test('in any layout of JSON, a merge and its undoing keep every value and comment', () => {
  const property = fc.property(settings, (text) => {
    const source = { path: 'settings.json', format: 'json', text } as const;
    const merged = merge(source, ENTRIES);
    const before = valuesOf(text);
    expect(valuesOf(merged.text)).toEqual({
      model: 'auto',
      env: { ...before.env, A: '1', B: '2' },
      hooks: { Stop: [...(before.hooks?.Stop ?? []), { ours: [1] }] },
    });
    expect(unmerge({ ...source, text: merged.text }, merged).text).toBe(text);
    const afterAnEdit = unmerge({ ...source, text: `${merged.text}\n` }, merged).text;
    expect(valuesOf(afterAnEdit)).toEqual(before);
    expect(afterAnEdit.match(/note/g)).toEqual(text.match(/note/g));
  });
  fc.assert(property, { seed: 4, numRuns: 1000 });
});
