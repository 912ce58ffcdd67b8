import { expect, test } from 'vitest';
import { alignColumns } from '../../src/cli/table.ts';

test('columns are aligned by the width that a terminal shows', () => {
  const rows = [
    ['日本語', '1'],
    ['e\u0301', '二'],
    ['🧪', '333'],
  ];
  expect(alignColumns(rows, [1])).toEqual(['日本語    1', 'e\u0301        二', '🧪      333']);
});
