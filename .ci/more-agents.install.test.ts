// What `tiergate install` gives the agents in more-agents/, and a tool call that breaks off. Only MATRIX=1 runs these.
import { expect, test } from 'vitest';
import { findAgent } from '../src/agents/index.ts';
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

/** What the install tells the user to do, for an agent that cannot read its key from a variable. */
const putTokenIn = (file: string) => `sed -i "s/\\"unused\\"/\\"$TIERGATE_PROXY_AUTH_TOKEN\\"/" ${file}`;

const PROXIED = [
  { agent: 'kilo' },
  { agent: 'cline', after: putTokenIn('~/.cline/data/settings/providers.json') },
  { agent: 'copilot', after: putTokenIn('~/.copilot/providers.json') },
  // Its list starts with a model of the user's, which cannot be reached.
  {
    agent: 'cn',
    before: `mkdir ~/.continue; echo '{name: a, version: 1.0.0, schema: v1, models: [{name: own, provider: openai, model: own, apiBase: "http://127.0.0.1:1"}]}' >~/.continue/config.yaml`,
  },
  { agent: 'crush' },
];

matrix.for(PROXIED)(
  '$agent: --proxy reaches a proxy with a token, with the skills and the MCP tools',
  options,
  async ({ agent, before = '', after = ':' }) => {
    const env = { TIERGATE_PROXY_AUTH_TOKEN: 'made-up-token-of-the-proxy' };
    const script = `${toExports(env)}${before}
    TIERGATE_PORT=${PORT} tiergate install ${agent} --guards --proxy; ${after}
    ${runFix(agent)}
    tiergate status --json >$OUT/status; tiergate log --json >$OUT/log`;
    const { read, json } = await runAsUser('pi', script, { env, agent });
    expect(json('status')).toMatchObject({ mutationGeneration: 1, failureStreak: 1, verified: false });
    expect(new Set(json('log').map((record) => record.agent))).toEqual(new Set([findAgent(agent)?.name]));
    expect(read('requests.jsonl')).toContain('tiergate-verify');
    expect(read('requests.jsonl')).toMatch(/"name":"[\w-]*consult"/);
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

// The agent asks a proxy whose store the hooks cannot see.
matrix.for(['cline', 'copilot'])('%s: the hooks alone verify a true fix', options, async (agent) => {
  const script = `tiergate() { "$shown/node" "$shown/clone/bin/tiergate.js" "$@"; }
    TIERGATE_PORT=${PORT} tiergate install ${agent} --proxy; ${FIX_OTHER_BUG}
    ${runFix(agent)}
    tiergate status --json >$OUT/status; tiergate log --json >$OUT/log`;
  const { json } = await runAsUser('pi', script, { agent });
  expect(json('log')).toEqual([]);
  expect(json('status')).toMatchObject({ verified: true, basis: 'tree', mutationGeneration: 1 });
});

matrix('copilot: the guard blocks its stop once, within the same turn', options, async () => {
  const script = `TIERGATE_PORT=${PORT} tiergate install copilot --guards --proxy
    ${runFix('copilot')}
    tiergate log --json >$OUT/log`;
  const { read, json } = await runAsUser('pi', script, { agent: 'copilot' });
  expect(read('requests.jsonl').match(/tiergate is blocking this stop/g)).toHaveLength(1);
  expect(read('requests.jsonl')).toContain('tiergate, on the work in this workspace');
  expect(json('log').map(({ turn }) => turn)).toEqual([...Array(5).fill('step'), 'human']);
});

matrix("cline: run neither starts a hub nor uses the user's", options, async () => {
  const { env, argv } = MORE_AGENTS.cline;
  const [cline] = argv('', true);
  const hello = `tiergate run -- ${cline} --act ${quoted(PROMPTS.hello)} </dev/null`;
  const script = `. $OUT/upstream.sh; ${toExports(env)}
    ${cline} auth --provider openai-compatible --apikey made-up --modelid own --baseurl http://127.0.0.1:8401/v1
    cp ~/.cline/data/settings/providers.json $OUT/before
    ${hello}; sleep 3; find ~/.cline -name 'hub*' >$OUT/hubs
    ${cline} hub start; ${cline} hub status >$OUT/hub-before
    ${hello}; ${cline} hub status >$OUT/hub-after
    tiergate log --json >$OUT/log; cp ~/.cline/data/settings/providers.json $OUT/after`;
  const { read, json } = await runAsUser('pi', script, { agent: 'cline' });
  expect(read('hubs')).toBe('');
  expect(json('log').map(({ agent }) => agent)).toEqual(['cline', 'cline']);
  expect(json('hub-after')).toMatchObject({ running: true, pid: json('hub-before').pid });
  expect(read('after')).toBe(read('before'));
});

matrix.for(['kilo', 'cline', 'copilot'])(
  '%s: it runs no unfinished call, and goes on by itself',
  options,
  async (agent) => {
    const scenario = {
      upstream: 'anthropic',
      server: 'simulator',
      script: 'writesSlowly',
      turns: ['fix'],
      runFlags: [],
    };
    const { calc, log } = await runAgent({ ...scenario, agent });
    const attempts = log.flatMap((record) => record.attempts.map(({ tier, outcome }) => `${tier} ${outcome}`));
    expect(calc).toMatch(/^export const add = \(a, b\) => a \+ b;\nexport const mul = .*;\n$/);
    expect(attempts.join()).toContain('sonnet ok,sonnet failed,sonnet ok,sonnet refused,opus ok');
  },
);
