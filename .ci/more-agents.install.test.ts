// What `tiergate install` gives the agents in more-agents/, and a tool call that breaks off. Only MATRIX=1 runs these.
import { expect, test } from 'vitest';
import { runAgent } from './agents.rig.ts';
import { LIMIT_S, PORT, runAsUser } from './hooks.rig.ts';
import { MORE_AGENTS } from './more-agents/index.ts';
import { FIX_OTHER_BUG, PROMPTS, quoted, toExports } from './shared.ts';

const options = { timeout: (LIMIT_S + 30) * 1000 };
const matrix = test.runIf(process.env.MATRIX);

function runFix(agent: string): string {
  const { env, argv } = MORE_AGENTS[agent];
  return `${toExports(env)}${argv(PROMPTS.fix, false).map(quoted).join(' ')} </dev/null`;
}

const PROXIED = [{ agent: 'kilo', id: 'kilo', before: ':' }];

matrix.for(PROXIED)(
  '$agent: --proxy reaches a proxy with a token, with the skills and the MCP tools',
  options,
  async ({ agent, id, before }) => {
    const env = { TIERGATE_PROXY_AUTH_TOKEN: 'made-up-token-of-the-proxy' };
    const script = `${toExports(env)}${before}
    TIERGATE_PORT=${PORT} tiergate install ${id} --guards --proxy
    ${runFix(agent)}
    tiergate status --json >$OUT/status; tiergate log --json >$OUT/log`;
    const { read, json } = await runAsUser('pi', script, { env, agent });
    expect(json('status')).toMatchObject({ mutationGeneration: 1, failureStreak: 1, verified: false });
    expect(new Set(json('log').map((record) => record.agent))).toEqual(new Set([agent]));
    expect(read('requests.jsonl')).toContain('tiergate-verify');
    expect(read('requests.jsonl')).toMatch(/"name":"\w*consult"/);
  },
);

matrix('kilo: the plugin alone verifies a true fix, and the shell is not allowed by the install', options, async () => {
  const provider = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: 'http://127.0.0.1:8401/v1', apiKey: 'made-up' },
    models: { auto: { limit: { context: 200_000, output: 32_000 } } },
  };
  const settings = { model: 'mock/auto', enabled_providers: ['mock'], provider: { mock: provider } };
  const script = `${toExports({ KILO_CONFIG_CONTENT: JSON.stringify(settings) })}
    tiergate install kilo; ${FIX_OTHER_BUG}
    ${runFix('kilo')}
    tiergate status --json >$OUT/status; cp ~/.config/kilo/kilo.json $OUT/settings`;
  const { json } = await runAsUser('pi', script);
  expect(json('status')).toMatchObject({ verified: true, basis: 'tree' });
  expect(json('settings').permission).toEqual({ bash: {} });
});

matrix('kilo: it runs no unfinished call, and goes on by itself', options, async () => {
  const scenario = { upstream: 'anthropic', server: 'simulator', script: 'writesSlowly', turns: ['fix'], runFlags: [] };
  const { calc, log } = await runAgent({ ...scenario, agent: 'kilo' });
  const attempts = log.flatMap((record) => record.attempts.map(({ tier, outcome }) => `${tier} ${outcome}`));
  expect(calc).toMatch(/^export const add = \(a, b\) => a \+ b;\nexport const mul = .*;\n$/);
  expect(attempts.join()).toContain('sonnet ok,sonnet failed,sonnet ok,sonnet refused,opus ok');
});
