import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createScratchUser } from '../install/support.ts';

const ENTRY = '.claude/skills/tiergate/hooks/register.js';

test('--route is kept by a later install, and --no-route and uninstall undo it exactly', async () => {
  const user = createScratchUser({ '.claude/settings.json': '{\r\n\t"env": {"MINE":"1"}\r\n}' });
  const before = user.snapshot();
  await user.run('install claude');
  const plain = user.snapshot();
  await user.run('install claude --route');
  await user.run('install claude');
  expect(existsSync(user.at(ENTRY))).toBe(true);
  await user.run('install claude --no-route');
  expect(user.snapshot()).toEqual(plain);
  await user.run('install claude --route');
  await user.run('uninstall');
  expect(user.snapshot()).toEqual(before);
});

test.for([
  ['install codex --route', 'Route codex through the proxy'],
  ['run --budget 5 -- claude', '--budget needs an API key'],
])('%s says what to do', async ([words, message]) => {
  const { code, stderr } = await createScratchUser().attempt(words);
  expect(code).toBe(2);
  expect(stderr).toContain(message);
});
