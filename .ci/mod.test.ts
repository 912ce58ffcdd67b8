// The real Claude Code with the mod, and no proxy between it and the strict simulator.
import { expect, test } from 'vitest';
import { LIMIT_S, runAsUser, turn } from './hooks.rig.ts';
import { ASKS } from './mod.script.ts';
import { APPROVED_PLAN_MODE, CLIENTS, PROJECT } from './shared.ts';

const options = { timeout: (LIMIT_S + 30) * 1000 };
const [CLAUDE] = CLIENTS['claude-code']('').argv('', false, []);
const LOGIN = 'sk-ant-oat01-made-up-login';
const SUBSCRIBE = `unset ANTHROPIC_API_KEY; export CLAUDE_CODE_OAUTH_TOKEN=${LOGIN}`;

const ask = (task: keyof typeof ASKS, ...flags: string[]) => turn('claude-code', ASKS[task], ...flags);
const setProvider = (state: object) => `echo '${JSON.stringify(state)}' >$OUT/provider.json`;

async function runWithMod(script: string) {
  const whole = `${script}\ntiergate log --json --limit 1000 >$OUT/log`;
  const run = await runAsUser('claude-code', whole, { stack: 'mod.stack.ts' });
  const calls = run
    .read('calls.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const steps = calls.filter(({ task }) => task);
  const tiers = (task: string) => steps.filter((step) => step.task === task).map(({ model }) => model.split('-')[1]);
  return { ...run, calls, steps, tiers, log: run.json('log').reverse() };
}

const countTokens = ({ input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens }) =>
  [input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens].join();

test('each turn of a session that is resumed goes to its tier, and every step is on record', options, async () => {
  const { steps, tiers, log, read } = await runWithMod(`
    tiergate install claude --route
    ${ask('plan', ...APPROVED_PLAN_MODE)}
    cp ${PROJECT}/calc.js $OUT
    ${ask('design', '--continue')}
    ${ask('audit', '--continue', '--fork-session')}
    ${ask('spawn', '--continue')}
    ${ask('refused', '--continue')} >$OUT/refused`);

  expect(tiers('plan')).toEqual(['fable', 'fable', 'sonnet', 'sonnet', 'sonnet']);
  expect(read('calc.js')).not.toContain('a - b');
  expect(tiers('design')).toEqual(['fable']);
  expect(tiers('audit')).toEqual(['opus', 'opus']);
  // The main thread asked for Fable by name.
  expect(tiers('child')).toEqual(['opus', 'opus']);
  expect(tiers('refused')).toEqual(['fable', 'opus']);
  expect(read('refused')).toMatch(/^Finished the refused task on claude-opus/);
  expect(steps.map(({ status, thinkingDropped }) => [status, thinkingDropped])).toEqual(steps.map(() => [200, 0]));
  const audit = JSON.stringify(steps.find(({ task }) => task === 'audit').body.messages.slice(-3));
  expect(audit).toMatch(/<tiergate-contract>.*security/is);

  const attempts = log.filter(({ dialect }) => dialect !== 'internal').flatMap((record) => record.attempts);
  expect(attempts).toHaveLength(steps.length);
  const recorded = attempts
    .filter(({ outcome }) => outcome === 'ok')
    .map(({ model, usage }) => `${model} ${[usage.input, usage.output, usage.cacheRead, usage.cacheWrite5m]}`);
  const answered = steps.filter(({ task, model }) => task !== 'refused' || !model.includes('fable'));
  expect(recorded.sort()).toEqual(answered.map(({ model, usage }) => `${model} ${countTokens(usage)}`).sort());
});

test(
  'it runs with no install, stands aside for a picked model, and fails open without its helper',
  options,
  async () => {
    const { tiers, log, read } = await runWithMod(`
    mkdir ~/bin; ln -s ${CLAUDE} ~/bin/claude; PATH=~/bin:$PATH
    (${SUBSCRIBE}; tiergate run --profile best -- ${ask('build')})
    find ~/.claude /tmp -path '*/hooks/register.js' >$OUT/left
    tiergate install claude --route
    (${SUBSCRIBE}; tiergate doctor --json >$OUT/doctor)
    ${ask('design', '--model', 'claude-sonnet-5-6')}
    ${ask('audit', '--continue')}
    ${ask('kill')} >$OUT/killed 2>&1
    cp ${PROJECT}/notes.md $OUT
    echo 'routing: [' >"$shown/home/tiergate.yaml"
    ${ask('refused')} >$OUT/broken 2>&1
    rm "$shown/home/tiergate.yaml"`);

    expect(log.filter(({ skill }) => skill === 'execute')[0]).toMatchObject({ routedTo: 'opus', agent: 'claude-code' });
    expect(read('left')).toBe('');
    expect(read('doctor')).toContain('Routing runs inside version');
    expect([...tiers('design'), ...tiers('audit')]).toEqual(['sonnet', 'sonnet', 'sonnet']);
    // Opus is Claude Code's own default.
    expect(tiers('kill')).toEqual(['sonnet', 'opus', 'opus']);
    expect(read('notes.md')).toBe('notes\n');
    expect(read('killed')).toContain('Finished the kill task');
    expect(tiers('refused')).toEqual(['opus']);
    expect(read('broken')).toContain('Finished the refused task');
  },
);

test(
  'a cap stops an API key, a subscription steps down as its window fills, and uninstall is exact',
  options,
  async () => {
    const { tiers, log, read } = await runWithMod(`
    mkdir ~/.claude; printf '{\\n\\t"env": {"MINE":"1"}\\n}' >~/.claude/settings.json; cp ~/.claude/settings.json $OUT/before
    printf 'routing: {profile: best}\\nbudgets: {dailyUsd: 0.01}' >"$shown/home/tiergate.yaml"
    tiergate install claude --route
    ${ask('audit')} >$OUT/stopped
    ${SUBSCRIBE}
    ${[10, 60, 85, 95].map((percent) => `${setProvider({ percent })}; ${ask('build')}`).join('\n')}
    ${setProvider({ percent: 10 })}; ${ask('study')}
    ${setProvider({ percent: 10, denied: 'claude-fable-5-2', status: 403 })}; ${ask('plan', ...APPROVED_PLAN_MODE)}
    grep -rl ${LOGIN} "$shown/home" >$OUT/leaks || true
    tiergate uninstall
    cp ~/.claude/settings.json $OUT/after; find ~/.claude -path '*/.claude/*tiergate*' >$OUT/left`);

    expect(tiers('audit')).toEqual(['opus']);
    expect(read('stopped')).toContain('tiergate budget');
    // Each task has two steps, and opens under the window that the task before it saw.
    expect(tiers('build').filter((_, index) => index % 2 === 0)).toEqual(['opus', 'opus', 'sonnet', 'haiku']);
    expect(tiers('study')[0]).toBe('opus');
    expect(tiers('plan').filter((tier) => tier === 'fable')).toHaveLength(1);
    expect(tiers('plan').slice(1, 3)).toEqual(['opus', 'opus']);
    const billed = log.filter(({ subscription }) => !subscription).map(({ rule, outcome }) => `${rule} ${outcome}`);
    expect(billed).toEqual(['security ok', 'tool-loop blocked']);
    expect(read('leaks')).toBe('');
    expect(read('after')).toBe(read('before'));
    expect(read('left')).toBe('');
  },
);

test('with no key, /fable gets its plan and review through MCP, and a consult from the shell', options, async () => {
  const { steps, tiers, log, read } = await runWithMod(`
    mkdir ~/bin; ln -s "$shown/node" ~/bin/node; ln -s "$shown/clone/bin/tiergate.js" ~/bin/tiergate
    export PATH=~/bin:$PATH TIERGATE_HOME="$shown/home"
    ${SUBSCRIBE}; ${setProvider({ percent: 10 })}
    tiergate install claude --route
    ${turn('claude-code', `/fable ${ASKS.fable}`)}
    cp ~/consulted $OUT
    grep -rl ${LOGIN} "$shown/home" >$OUT/leaks || true`);

  expect(tiers('adviser')).toEqual(Array(6).fill('fable'));
  expect(tiers('explore')).toEqual(['haiku']);
  expect(new Set(tiers('fable'))).toEqual(new Set(['sonnet']));
  expect(steps.map(({ status, thinkingDropped }) => [status, thinkingDropped])).toEqual(steps.map(() => [200, 0]));
  const results = JSON.stringify(steps.at(-1).body.messages).replaceAll('\\', '');
  expect(results).toMatch(/"verdict":"PLAN".*"verdict":"SHIP".*"warm":true/);
  expect(read('consulted')).toMatch(/adopt.*at list prices, not billed/is);
  expect(log.filter(({ skill }) => skill?.startsWith('workflow:'))).toMatchObject(
    ['plan', 'plan', 'consult', 'consult', 'review', 'review'].map((stage, index) => ({
      skill: `workflow:${stage}`,
      subscription: true,
      attempts: [{ usage: { output: steps.filter(({ task }) => task === 'adviser')[index].usage.output_tokens } }],
    })),
  );
  expect(read('leaks')).toBe('');
});
