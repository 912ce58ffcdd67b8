import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { UsageError } from '../../src/lib/errors.ts';
import { readTextFile } from '../../src/lib/text-file.ts';
import { parseYaml } from '../../src/lib/yaml/parse.ts';

const schema = z.strictObject({
  dailyUsd: z.number().min(0).nullable().default(50),
  enabled: z.boolean().optional(),
  names: z.record(z.string(), z.strictObject({ size: z.int().optional() })).optional(),
  caps: z.partialRecord(z.enum(['fable', 'opus']), z.number()).optional(),
  rules: z.array(z.strictObject({ tier: z.enum(['fable', 'opus']), when: z.string().optional() })).optional(),
});
const read = (text, firstLine = 1) => parseYaml(text, schema, { file: 'f.yaml', firstLine });

describe('parseYaml', () => {
  it('reads keys and choices in any case, and leaves free names alone', () => {
    expect(read('DAILY_USD: "5"\nEnabled: no\nNames: { MyModel: { Size: 1 } }\nCaps: { Opus: 2 }')).toEqual({
      dailyUsd: 5,
      enabled: false,
      names: { MyModel: { size: 1 } },
      caps: { opus: 2 },
    });
    expect(read('rules:\n\u00a0\u00a0- Tier: Fable').rules).toEqual([{ tier: 'fable' }]);
  });

  it('tells a blank from null', () => {
    expect(read('# nothing\n')).toEqual({ dailyUsd: 50 });
    expect(read('dailyUsd:\nnames:\n  a:\n')).toEqual({ dailyUsd: 50, names: { a: {} } });
    expect(read('dailyUsd: null')).toEqual({ dailyUsd: null });
  });

  it.each([
    ['enabled: true\ndialyUsd: 5', 'f.yaml, line 2: dialyUsd: unknown key. Did you mean "dailyUsd"?'],
    ['caps:\n  zzz: 5', 'line 2: caps.zzz: unknown key. Use one of: fable, opus.'],
    ['\nDailyUsd: $5', 'line 2: dailyUsd: must be a plain number'],
    ['dailyUsd: -1', 'must be at least 0.'],
    ['rules:\n  - tier: opus\n  - tier: opsu', 'line 3: rules[1].tier: not a known value. Did you mean "opus"?'],
    ['rules:\n  - when: x', 'line 2: rules[0].tier: missing. It must be one of: fable, opus.'],
    ['dailyUsd: 1\nDailyUsd: 2', 'line 2: DailyUsd: this key is given twice'],
    ['dailyUsd: 1\ndailyUsd: 2', 'line 2: this key is given twice'],
    ['caps:\n\topus: 1', 'line 2: a tab is used to indent'],
    ['enabled: true\n---\ndailyUsd: 1', 'line 2: a second document'],
    ['caps: {dailyUsd:5}', 'caps.dailyUsd: write a colon and a space'],
    ['\nenabled: *-mini', 'line 2: a value that starts with * or & needs quotes'],
    ['- a', 'line 1: the file must be a map'],
  ])('explains %j', (text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  it('counts lines from where the text starts in its file', () => {
    expect(() => read('enabled: 3', 2)).toThrow('line 2: enabled: must be true or false.');
  });

  it('fails only with a usage error', () => {
    const piece = fc.constantFrom(
      ...'names rules a __proto__ << &a *a !!set [ ] { } , " ? - 1'.split(' '),
      ': ',
      '\n',
      ' ',
    );
    const failsCleanly = (pieces) => {
      try {
        read(pieces.join(''));
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
      }
    };
    fc.assert(fc.property(fc.array(piece, { maxLength: 14, size: 'max' }), failsCleanly), { seed: 1, numRuns: 500 });
    expect(() => read('['.repeat(20_000))).toThrow(UsageError);
  });
});

describe('readTextFile', () => {
  const folder = mkdtempSync(join(tmpdir(), 'tiergate-'));
  const file = join(folder, 'file');
  afterAll(() => rmSync(folder, { recursive: true }));

  it.each([
    ['UTF-8 with a mark', Buffer.from('\ufeffa: é\r\nb\r')],
    ['UTF-16 LE', Buffer.from('\ufeffa: é\r\nb\r\n', 'utf16le')],
    ['UTF-16 BE', Buffer.from('\ufeffa: é\nb\n', 'utf16le').swap16()],
    ['UTF-16 with no mark', Buffer.from('a: é\nb\n', 'utf16le')],
    ['Windows-1252', Buffer.from('a: é\nb\n', 'latin1')],
  ])('reads %s', (_, bytes) => {
    writeFileSync(file, bytes);
    expect(readTextFile(file)).toBe('a: é\nb\n');
  });

  it('says why a file cannot be read', () => {
    expect(() => readTextFile(join(folder, 'absent'))).toThrow('absent: there is no such file');
    expect(() => readTextFile(folder)).toThrow('it is a folder');
    writeFileSync(file, Buffer.alloc(2 ** 20 + 1));
    expect(() => readTextFile(file)).toThrow('larger than 1 MiB');
  });
});
