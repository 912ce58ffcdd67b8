import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compileContract } from '../../compiler/contract.ts';
import { findGeneralSkill, findSkill, loadSkills } from '../../compiler/skills.ts';
import { INTENTS } from '../../src/core/turn.ts';
import { UsageError } from '../../src/lib/errors.ts';

const shipped = loadSkills([]);

function folder(files) {
  const dir = mkdtempSync(join(tmpdir(), 'tiergate-skills-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
  return dir;
}

const skill = (name, more = '') => `---\nname: ${name}\ndescription: Mine.\n${more}---\nDo it well.\n`;

describe('the shipped contracts', () => {
  test('every intent that means work has its general skill', () => {
    expect(INTENTS.filter((intent) => findGeneralSkill(shipped, intent)?.intent !== intent)).toEqual([
      'summarize',
      'chat',
      'continue',
    ]);
    expect(findGeneralSkill(shipped, 'debug').id).toBe('debug');
    expect(findGeneralSkill(shipped, 'test').id).toBe('tdd');
  });

  // Three characters a token is a cautious figure for English prose.
  test('the core is within 250 tokens', () => expect(shipped.core.length / 3).toBeLessThanOrEqual(250));

  test.each([...shipped.skills.values()])('$id is short, and about this request', (skill) => {
    expect(skill.contract.length / 3).toBeLessThanOrEqual(400);
    expect(skill.contract).toMatch(/this request/i);
    expect(skill.gates).not.toEqual([]);
  });

  test.each([...shipped.skills.values()])('$id has no standing ban and no word on reasoning', (skill) => {
    const text = compileContract(shipped, { core: true, skill });
    expect(text).not.toMatch(/\b(?:never|do not|don't|reasoning|think(?:ing)?|thoughts?|step by step)\b/i);
  });
});

test('a skill is found in any case, and by its alias', () => {
  expect(findSkill(shipped, 'Fable-TDD').id).toBe('tdd');
  expect(findSkill(shipped, 'recover').phase).toBe('recovering');
  expect(findSkill(shipped, 'none')).toBeUndefined();
});

test('a contract holds the parts asked for, and says where it comes from', () => {
  const plan = findSkill(shipped, 'plan');
  const later = compileContract(shipped, { core: false, skill: plan });
  expect(later).toMatch(/^<tiergate-contract>\nAdded by the user's proxy.*<\/tiergate-contract>$/s);
  expect(later).toContain(plan.contract);
  expect(later).not.toContain(shipped.core);
  expect(compileContract(shipped, { core: true })).toContain(shipped.core);
  expect(compileContract(shipped, { core: false })).toBe('');
});

describe("a user's skills", () => {
  test('a plain skill loads, as Windows saves it and with keys of its own', () => {
    const text = `\ufeff${skill('Notes', 'license: MIT\n').replaceAll('\n', '\r\n')}`;
    const dir = folder({ 'notes/skill.md': text, 'README.md': 'Hello.', 'assets/a.txt': '' });
    for (const path of [dir, join(dir, 'notes')]) {
      expect(findSkill(loadSkills([path]), 'notes')).toMatchObject({
        id: 'notes',
        pack: 'user',
        contract: 'Do it well.',
      });
    }
  });

  test('they replace shipped text, and keep the fields that they leave out', () => {
    const library = loadSkills([
      folder({ 'plan/SKILL.md': skill('plan', 'next: [Fable-Review]\n'), 'core.md': 'Be kind.\n' }),
    ]);
    expect(findGeneralSkill(library, 'plan')).toMatchObject({
      contract: 'Do it well.',
      phase: 'planned',
      next: ['review'],
    });
    expect(library.core).toBe('Be kind.');
  });

  test.each([
    ['Just text.', /line 1: there is no front matter/],
    ['---\nname: a\n', /line 1: the front matter never ends/],
    ['---\nname: a\ndescription: b\n---\n', /line 4: the contract is empty/],
    ['---\nname: a\n---\nText.', /line 2: description/],
    [skill('my skill'), /line 2: name: is not a skill id/],
    [skill('none'), /line 2: name: .*Choose another/],
    [skill('a', 'intent: planing\n'), /line 4: intent: .*plan/],
    [skill('a', 'next: [nowhere]\n'), /line 4: next: there is no skill "nowhere"/],
  ])('%j is refused with its file and line', (text, message) => {
    const dir = folder({ 'a/SKILL.md': text });
    const load = () => loadSkills([dir]);
    expect(load).toThrow(UsageError);
    expect(load).toThrow(join(dir, 'a', 'SKILL.md'));
    expect(load).toThrow(message);
  });

  test('a missing folder and a name used twice are refused', () => {
    const dir = folder({ 'a/SKILL.md': skill('a'), 'b/SKILL.md': skill('a') });
    expect(() => loadSkills([dir])).toThrow(/has the same name/);
    expect(() => loadSkills([join(dir, 'gone')])).toThrow(/contracts\.dirs/);
  });
});
