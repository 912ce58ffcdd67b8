import { describe, expect, test } from 'vitest';
import { PLAN, TASK } from '../adviser/plan-answers.ts';
import { startLoop } from '../loop/support.ts';
import { reads, startAdviser } from '../support/adviser.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { NAMES, NO_AWS_KEY, startCloud } from './rig.ts';

async function doctor(use, options?, ...flags) {
  const { settings, env, cloud } = await startCloud(use, options);
  const home = scratchHome(JSON.stringify(settings));
  const { stdout } = await runCli(['doctor', '--json', ...flags], { home, env: { ...env, TIERGATE_PORT: '0' } });
  const { checks } = JSON.parse(stdout);
  const [key, upstream, models] = ['key', 'upstream', 'models'].map((name) =>
    checks.find(({ check }) => check === `${name}:${use}`),
  );
  return { cloud, checks, key, upstream, models };
}

describe.each(NAMES)('on %s', (use) => {
  test('doctor confirms the credentials and each model, for free', async () => {
    const { cloud, key, upstream, models } = await doctor(use);
    expect([key, upstream, models].map(({ status }) => status)).toEqual(['pass', 'pass', 'pass']);
    expect([cloud.calls.length, cloud.billedUsd(), cloud.rejections]).toEqual([4, 0, []]);
  });

  test('the adviser accepts an answer from a model that is named with its provider', async () => {
    const { settings, env, cloud } = await startCloud(use);
    const tiers = { fable: `claude-fable-5-2@${use}` };
    const { run } = await startAdviser({ settings: { ...settings, use: 'anthropic', tiers }, env });
    cloud.next(reads('src/cart.ts'), PLAN);
    expect(await run('plan', TASK)).toMatchObject({ code: 0 });
  });

  test('the loop finishes an item, and its commands see no secret of the cloud', async () => {
    const { settings, env, cloud } = await startCloud(use);
    const gate = ['sh check.sh', '! env | grep -E "made-up|test-foundry-key"'];
    const loop = await startLoop({ settings, env, loop: { gate, env: Object.keys(env) } });
    cloud.respond = loop.claude.respond;
    expect((await loop.json('tick')).items).toMatchObject([{ state: 'waiting' }]);
    expect([cloud.rejections, loop.claude.calls]).toEqual([[], []]);
  });

  test('models check says that there is no list, and asks for none', async () => {
    const { settings, env, cloud } = await startCloud(use);
    const { code, stdout } = await runCli(['models', 'check'], { home: scratchHome(JSON.stringify(settings)), env });
    expect([code, stdout, cloud.received]).toEqual([1, expect.stringContaining('no list'), []]);
  });

  test('run says who pays', async () => {
    const { settings, env } = await startCloud(use);
    const { stderr } = await runCli(['run', '--', process.execPath, '-e', ''], {
      home: scratchHome(JSON.stringify(settings)),
      env,
    });
    expect(stderr).toMatch(/billed to your (bedrock credentials|vertex credentials|ANTHROPIC_FOUNDRY_API_KEY)/);
  });
});

test.each([
  ['bedrock', { env: NO_AWS_KEY }, 'upstream', 'aws sso login'],
  ['bedrock', { env: { AWS_SECRET_ACCESS_KEY: 'wrong' } }, 'upstream', 'Renew AWS_ACCESS_KEY_ID'],
  ['vertex', { env: { GOOGLE_APPLICATION_CREDENTIALS: '' } }, 'upstream', 'gcloud auth application-default login'],
  ['vertex', { provider: { region: 'us-east5' } }, 'models', 'need global, us or eu'],
  ['foundry', { provider: { baseUrl: undefined } }, 'upstream', 'ANTHROPIC_FOUNDRY_RESOURCE'],
  ['foundry', { simulator: { aliases: {} } }, 'models', 'Deploy the model'],
])('doctor on %s with %j names the fix', async (use, options, check, fix) => {
  const report = await doctor(use, options);
  expect(report[check]).toMatchObject({ status: 'fail', fix: expect.stringContaining(fix) });
  expect(JSON.stringify(report.checks)).not.toContain('made-up');
});

test('run starts no agent on a cloud that lacks a setting', async () => {
  const { settings, env } = await startCloud('vertex', { env: { ANTHROPIC_VERTEX_PROJECT_ID: '' } });
  const home = scratchHome(JSON.stringify(settings));
  const result = await runCli(['run', '--', process.execPath, '-p', '1'], { home, env });
  expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('Vertex needs a project') });
});
