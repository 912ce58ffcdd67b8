// A real agent resumes its session at another effort, which must apply at once and keep the cache.
import { expect, test } from 'vitest';
import { finishes, nothingFails } from './agents.checks.ts';
import { runAgent, type Scenario, TURN_LIMIT_S } from './agents.rig.ts';
import { AGENTS, type AgentName, CLIENTS, PROMPTS, quoted } from './shared.ts';

const claudeFlags = (effort: string) => ['--effort', effort];
const codexFlags = (effort: string) => ['-c', `model_reasoning_effort=${effort}`];

/** The rig gives every turn the same flags, so each turn is a command of its own. A comma would end it. */
function toTurn(agent: AgentName, model: string, words: string, resumes: boolean, flags: string[]): string {
  const argv: string[] = CLIENTS[AGENTS[agent].client]('', model).argv(words, resumes, flags);
  return `!exec ${argv.map((word) => quoted(word.replaceAll(',', ' '))).join(' ')}`;
}

test.each([
  { agent: 'claude-code', model: 'auto', toFlags: claudeFlags, efforts: ['low', 'xhigh', 'medium'] },
  { agent: 'claude-code', model: 'claude-opus-5-6', toFlags: claudeFlags, efforts: ['low', 'xhigh', 'medium'] },
  { agent: 'codex', model: '', toFlags: codexFlags, efforts: ['low', 'high', 'medium'] },
] as const)(
  '$agent $model changes its effort',
  { timeout: 4 * TURN_LIMIT_S * 1000 },
  async ({ agent, model, toFlags, efforts }) => {
    const turns = [PROMPTS.fix, PROMPTS.why, PROMPTS.edge].map((words, index) =>
      toTurn(agent, model, words, index > 0, toFlags(efforts[index])),
    );
    const scenario: Scenario = { agent, upstream: 'anthropic', server: 'simulator', turns };
    const run = await runAgent(scenario);
    for (const check of [finishes, nothingFails]) check(run, scenario);

    const calls = run.calls.filter(({ body }) => body.tools?.length);
    for (const [index, { usage, thinkingRead }] of calls.slice(1).entries()) {
      const before = calls[index].usage;
      // An effort message cannot carry a cache marker, so its own few tokens are cached one request later.
      expect(before.input_tokens).toBeLessThan(20);
      expect(usage.cache_read_input_tokens).toBe(before.cache_read_input_tokens + before.cache_creation_input_tokens);
      expect(thinkingRead).toBe(index + 1);
    }
    const applied = calls.map(({ effort }) => effort);
    expect(applied.filter((effort, index) => effort !== applied[index - 1])).toEqual(efforts);
  },
);
