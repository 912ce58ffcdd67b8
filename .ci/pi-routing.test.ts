// The real pi with the extension that routes inside it, and no proxy between it and the strict simulator.
import { expect, test } from 'vitest';
import { LIMIT_S, PORT, runAsUser, turn } from './hooks.rig.ts';
import { ASKS } from './mod.script.ts';
import { PROJECT } from './shared.ts';

const options = { timeout: (LIMIT_S + 30) * 1000 };
const KEY = 'sk-ant-api03-made-up-key';
const baseUrl = `http://127.0.0.1:${PORT}`;
const MODELS = ['claude-fable-5-2', 'claude-opus-5-5', 'claude-sonnet-5-5', 'claude-haiku-5-5'];
// The simulator does not take the deferred tool that pi would otherwise send.
const modelOverrides = Object.fromEntries(MODELS.map((id) => [id, { compat: { supportsMidConvoToolChanges: false } }]));

const ask = (task: keyof typeof ASKS, ...flags: string[]) => `${turn('pi', ASKS[task], ...flags)} </dev/null`;
const write = (path: string, value: object) => `echo '${JSON.stringify(value)}' >${path}`;

async function runWithRouting(script: string, providers = {}) {
  const whole = `export ANTHROPIC_API_KEY=${KEY}
    ${write('~/.pi/agent/models.json', { providers: { anthropic: { baseUrl, modelOverrides }, ...providers } })}
    tiergate install pi --route
    ${script}
    tiergate log --json --limit 1000 >$OUT/log`;
  const run = await runAsUser('pi', whole, { stack: 'mod.stack.ts' });
  const lines = run.read('calls.jsonl').trim().split('\n');
  const steps = lines.map((line) => JSON.parse(line)).filter(({ task }) => task);
  const tiers = (task: string) => steps.filter((step) => step.task === task).map(({ model }) => model.split('-')[1]);
  return { ...run, steps, tiers, log: run.json('log').reverse() };
}

test('each turn goes to its tier or its fallback, and every step is on record as billed', options, async () => {
  const { steps, tiers, log, read } = await runWithRouting(`
    ${ask('plan')}
    ${ask('build', '--continue')}
    ${ask('audit', '--continue')}
    ${ask('refused', '--continue')} >$OUT/refused
    ${write('$OUT/provider.json', { denied: 'claude-fable-5-2', status: 403, percent: 95 })}
    export ANTHROPIC_API_KEY= ANTHROPIC_OAUTH_TOKEN=sk-ant-oat01-made-up-login
    ${ask('study')} >$OUT/denied
    grep -rl made-up- "$shown/home" >$OUT/leaks || true`);

  // Only the judge knows this one for a plan.
  expect(tiers('plan')).toEqual(Array(5).fill('fable'));
  expect(tiers('build')).toEqual(['sonnet', 'sonnet']);
  expect(tiers('audit')).toEqual(['opus', 'opus']);
  expect(tiers('refused')).toEqual(['fable', 'opus']);
  expect(read('refused')).toMatch(/^Finished the refused task on claude-opus-5-5/);
  expect(tiers('study')).toEqual(['fable', 'opus', 'opus']);
  expect(read('denied')).toMatch(/^Finished the study task/);
  expect(steps.filter(({ status }) => status !== 200).map(({ status }) => status)).toEqual([403]);
  const audit = JSON.stringify(steps.find(({ task }) => task === 'audit').body.messages.slice(-3));
  expect(audit).toMatch(/<tiergate-contract>.*security/is);

  const attempts = log.filter(({ dialect }) => dialect !== 'internal').flatMap((record) => record.attempts);
  expect(attempts.map(({ model }) => model)).toEqual(steps.map(({ model }) => model));
  for (const [index, { outcome, usage }] of attempts.entries()) {
    if (outcome !== 'ok') continue;
    const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens } = steps[index].usage;
    expect(usage).toMatchObject({
      input: input_tokens,
      output: output_tokens,
      cacheRead: cache_read_input_tokens,
      cacheWrite5m: cache_creation_input_tokens,
    });
  }
  expect(log.map(({ rule }) => rule)).toContain('judge');
  expect(log.filter(({ subscription }) => subscription)).toEqual([]);
  expect(log.at(-1)).toMatchObject({ agent: 'pi', workspace: PROJECT });
  expect(read('leaks')).toBe('');
});

test('it leaves a pick and another provider alone, fails open, and stops at a spent cap', options, async () => {
  const other = { baseUrl, api: 'anthropic-messages', apiKey: KEY, models: [{ id: 'claude-sonnet-4-6' }] };
  const { steps, tiers, log, read } = await runWithRouting(
    `${ask('design', '--model', 'claude-sonnet-5-5')}
    ${write('~/.pi/agent/settings.json', { defaultProvider: 'other', defaultModel: 'claude-sonnet-4-6' })}
    ${ask('plan')}
    rm ~/.pi/agent/settings.json
    ${ask('kill')} >$OUT/killed 2>&1
    cp ${PROJECT}/notes.md $OUT
    echo 'routing: [' >"$shown/home/tiergate.yaml"
    ${ask('refused')} >$OUT/broken 2>&1
    echo 'budgets: {dailyUsd: 0.001}' >"$shown/home/tiergate.yaml"
    ${ask('audit')} >$OUT/stopped 2>&1 || true
    ${ask('study', '--model', 'claude-sonnet-5-5')} >>$OUT/stopped 2>&1 || true`,
    { other },
  );

  expect(tiers('design')).toEqual(['sonnet']);
  expect(steps.filter(({ task }) => task === 'plan').map(({ model }) => model)).toEqual(
    Array(5).fill('claude-sonnet-4-6'),
  );
  // Opus is pi's own default.
  expect(tiers('kill')).toEqual(['sonnet', 'opus', 'opus']);
  expect(read('notes.md')).toBe('notes\n');
  expect(tiers('refused')).toEqual(['opus']);
  for (const name of ['killed', 'broken']) {
    expect(read(name)).toContain('Finished the');
    expect(read(name).match(/Routing is off/g)).toHaveLength(1);
  }
  expect([...tiers('audit'), ...tiers('study')]).toEqual([]);
  expect(read('stopped').match(/tiergate budget/g)).toHaveLength(2);
  const outcomes = log.filter(({ dialect }) => dialect !== 'internal').map(({ outcome }) => outcome);
  expect(outcomes).toEqual(['ok', 'ok', 'blocked', 'blocked']);
});
