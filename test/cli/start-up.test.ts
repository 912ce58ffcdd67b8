// What makes start-up quick must never change an answer.
import { spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createCalendar } from '../../src/budget/calendar.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { getMachineTimeZone } from '../../src/lib/time-zone.ts';
import { scratchHome, serveCli } from '../support/cli.ts';

function copyOfPackage() {
  const root = scratchHome();
  const cache = join(root, 'dist/cli/cache');
  for (const part of ['bin', 'dist/cli', 'policies', 'skills', 'package.json']) {
    cpSync(shippedPath(part), join(root, part), { recursive: true, filter: (_, to) => to !== cache });
  }
  symlinkSync(shippedPath('node_modules'), join(root, 'node_modules'), 'junction');
  return {
    root,
    cache,
    edit: (file, change) => writeFileSync(join(root, file), change(readFileSync(join(root, file), 'utf8'))),
    route: () =>
      spawnSync(process.execPath, [join(root, 'bin/tiergate.js'), 'route', 'plan the migration', '--json'], {
        env: { TIERGATE_HOME: root },
        encoding: 'utf8',
      }),
  };
}

test('compiled code is kept for the next run, and made again when it is cut short or damaged', () => {
  const { cache, route } = copyOfPackage();
  const { stdout } = route();
  expect(JSON.parse(stdout).intent).toBe('plan');
  const file = join(cache, readdirSync(cache)[0], 'main');
  const { mtimeMs } = statSync(file);
  expect(route().stdout).toBe(stdout);
  expect(statSync(file).mtimeMs).toBe(mtimeMs);

  for (const length of [20_000, 3]) {
    writeFileSync(file, readFileSync(file).subarray(0, length));
    expect(route().stdout).toBe(stdout);
    expect(statSync(file).size).toBeGreaterThan(20_000);
  }

  const damaged = readFileSync(file).fill(0, 2000, 20_000);
  writeFileSync(file, damaged);
  expect(route().stdout).toBe(stdout);
  expect(readFileSync(file).equals(damaged)).toBe(false);
});

test('a shipped file that is edited after the build is read and checked again', () => {
  const { cache, edit, route } = copyOfPackage();
  edit('policies/dispatch.yaml', () => 'rules:\n  - name: mine\n    tier: nowhere\n');
  expect(route()).toMatchObject({ status: 2, stderr: expect.stringContaining('dispatch.yaml, line 3') });
  expect(existsSync(cache)).toBe(false);

  edit('policies/dispatch.yaml', () => 'rules:\n  - name: mine\n    tier: opus\n    skill: plan\n');
  edit('skills/plan/SKILL.md', (text) => text.replace(/^next:.*/m, 'next: [release]'));
  expect(JSON.parse(route().stdout)).toMatchObject({ rule: 'mine', nextSkills: ['release'] });
});

test('checked settings are kept for the next command, where a secret in them cannot be read', () => {
  const { root, route } = copyOfPackage();
  const kept = join(root, 'settings.cache');
  writeFileSync(join(root, 'tiergate.yaml'), 'budgets: { webhook: "https://example.com/hooks/s3cr3t" }\n');
  const { stdout } = route();
  const text = readFileSync(kept, 'utf8');
  expect(`${text}${Buffer.from(text, 'base64')}`).not.toMatch(/s3cr3t|webhook/);
  expect(route().stdout).toBe(stdout);
  expect(readFileSync(kept, 'utf8')).toBe(text);

  writeFileSync(kept, text.slice(0, 100));
  expect(route()).toMatchObject({ status: 0, stdout });
  expect(readFileSync(kept, 'utf8')).toHaveLength(text.length);
});

test('an edit to the settings counts at once, even if it keeps their size and time, and so does one to the catalogue', () => {
  const { root, edit, route } = copyOfPackage();
  function routeWith(settings) {
    writeFileSync(join(root, 'tiergate.yaml'), settings);
    utimesSync(join(root, 'tiergate.yaml'), 1000, 1000);
    return route();
  }
  expect(JSON.parse(routeWith('routing: { extraRules: [{ tier: cheap }] }').stdout).tier).toBe('cheap');
  expect(JSON.parse(routeWith('routing: { extraRules: [{ tier: fable }] }').stdout).tier).toBe('fable');
  expect(routeWith('routing: { extraRules: [{ tier: table }] }').stderr).toContain('tiergate.yaml, line 1');

  expect(routeWith('use: openai').status).toBe(0);
  edit('policies/models.json', (text) => {
    const { uses, ...rest } = JSON.parse(text);
    return JSON.stringify({ ...rest, uses: { ...uses, openai: undefined } });
  });
  expect(route().stderr).toContain('use: not a known value');
});

test.each(['America/Santiago', 'Australia/Lord_Howe', 'Asia/Kolkata', 'Etc/UTC'])(
  "the days of %s are the same whether or not it is the machine's zone",
  (zone) => {
    const year = Array.from({ length: 365 }, (_, day) => Date.UTC(2026, 0, 1 + day));
    vi.stubEnv('TZ', 'Asia/Tokyo');
    const fromElsewhere = year.map(createCalendar(zone).day);
    vi.stubEnv('TZ', zone);
    expect(getMachineTimeZone()).toBe(new Intl.DateTimeFormat().resolvedOptions().timeZone);
    expect(year.map(createCalendar(getMachineTimeZone()).day)).toEqual(fromElsewhere);
  },
);

test('the zstd decoder, which lies outside the bundle, is found from inside it', async () => {
  const { url } = await serveCli();
  const json = Buffer.from(JSON.stringify({ model: 'auto', messages: [{ role: 'user', content: 'hello' }] }));
  // One frame of one block that is stored as it is.
  const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x58, 0, 0, 0]);
  head.writeUIntLE(json.length * 8 + 1, 6, 3);
  const reply = await fetch(`${url}/v1/messages/count_tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'content-encoding': 'zstd' },
    body: Buffer.concat([head, json]),
  });
  expect(await reply.json()).toEqual({ input_tokens: expect.any(Number) });
});
