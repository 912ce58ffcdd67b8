// The real Claude Code, with a sonnet tier that cannot take its auto permission mode.
import { expect, test } from 'vitest';
import { runAgent } from './agents.rig.ts';

/** The rig's own mock, which speaks Chat. */
const deepseek = { baseUrl: 'http://127.0.0.1:8401/v1', apiKeyEnv: null };

test('in auto mode, the work of a DeepSeek tier goes to Sonnet and not to Opus', async () => {
  const { log } = await runAgent({
    agent: 'claude-code',
    upstream: 'anthropic',
    server: 'simulator',
    turns: ['fix'],
    settings: { tiers: { sonnet: 'deepseek-v4-pro' }, providers: { deepseek } },
    rigArgs: ['--', '--permission-mode', 'auto'],
  });
  const work = log.filter(({ turn }) => turn !== 'side');
  expect(new Set(work.map(({ attempts }) => attempts[0].model))).toEqual(new Set(['claude-sonnet-5-6']));
  expect(work[0].substitution).toMatchObject({ from: 'deepseek-v4-pro', cause: 'does not support safeguards' });
});
