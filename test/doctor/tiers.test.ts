// What the commands say of a tier with several hosts, and of one that gives way.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { answers, QUESTION } from '../adviser/consult-support.ts';
import { startAdviser } from '../support/adviser.ts';
import { serveCli } from '../support/cli.ts';
import { startSecondHost } from '../support/hosts.ts';
import { startRig } from './rig.ts';

/** DeepSeek in one tier, with its address on the rig's own simulator. */
async function startMixed(tiers) {
  const rig = await startRig();
  const providers = { deepseek: { baseUrl: `${rig.claude.url}/v1`, apiKeyEnv: null } };
  writeFileSync(join(rig.home, 'tiergate.yaml'), JSON.stringify({ providers, tiers }));
  for (const name of ['claude', 'codex']) writeFileSync(join(rig.home, name), '#!/bin/sh\n', { mode: 0o755 });
  return rig;
}

test("doctor and run say where Claude Code's auto mode sends the work, and only to those who have it", async () => {
  const { doctor, cli, home } = await startMixed({ sonnet: 'deepseek-v4-pro' });
  const said = /deepseek-v4-pro, so in that mode the sonnet tier's work goes to claude-sonnet-5-6\..*acceptEdits/;
  const env = { PATH: home };
  const { is, says } = await doctor({ env });
  expect([is.tiers, says.tiers]).toEqual(['warn', expect.stringMatching(said)]);
  expect((await doctor()).is.tiers).toBe('pass');
  expect((await cli(['run', '--', 'claude'], { env })).stderr).toMatch(said);
  expect((await cli(['run', '--', 'codex'], { env })).stderr).not.toMatch(said);
});

test('doctor and run say that a missing key sends plans to the cheap tier', async () => {
  const { doctor, cli, home } = await startMixed({ cheap: 'deepseek-flash' });
  const said = 'ANTHROPIC_API_KEY is not set, so plans and reviews go to deepseek-flash (the cheap tier)';
  expect((await doctor({ env: { ANTHROPIC_API_KEY: '' } })).says.tiers).toContain(said);
  expect((await cli(['run', '--', 'codex'], { env: { ANTHROPIC_API_KEY: '', PATH: home } })).stderr).toContain(said);
});

test('the banner, route and doctor show every host', async () => {
  const { settings, env } = await startSecondHost();
  const { doctor, cli, home, usual } = await startRig(JSON.stringify(settings));
  const { output } = await serveCli({ home, env: usual });
  await expect
    .poll(() => output.stdout)
    .toMatch(/opus +claude-opus-5-6\n +or claude-opus-5-6@second \(needs SECOND_KEY\)/);
  expect((await cli(['route', 'Fix the bug'], { env })).stdout).toMatch(/or else +claude-sonnet-5-6@second/);
  expect((await doctor({ env })).says['models:second']).toMatch(/It knows .*claude-opus-5-6@second/);
  expect((await doctor()).says.tiers).toContain('SECOND_KEY is not set, so second cannot take over');
});

test("the adviser accepts its model's answer from another host", async () => {
  const { second, settings, env } = await startSecondHost();
  const tiers = { fable: settings.tiers.fable.toReversed() };
  const { claude, run } = await startAdviser({ settings: { ...settings, tiers }, env });
  second.respond = () => ({ status: 429, headers: { 'retry-after': '30' } });
  claude.next(...answers());
  expect((await run('consult', '--question', QUESTION)).code).toBe(0);
  expect(second.calls).not.toEqual([]);
});
