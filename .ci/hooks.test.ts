// Real agents with what `tiergate install` gives them.
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { readKeptCaches, toThreadName } from '../src/memory/kept-caches.ts';
import { createMemory } from '../src/memory/snapshots.ts';
import { openStore } from '../src/store/open.ts';
import { LIMIT_S, PORT, runAsUser, turn } from './hooks.rig.ts';
import { FIX_OTHER_BUG, quoted } from './shared.ts';

const options = { timeout: (LIMIT_S + 30) * 1000 };
const FAILING_SUITE = { name: 'npm test', result: 'fail' };
const STOP_BLOCKED = 'tiergate is blocking this stop';

const AGENTS = [
  { host: 'claude', client: 'claude-code', flags: [] },
  // This stands for the person who trusts the hooks in /hooks.
  { host: 'codex', client: 'codex', flags: ['--dangerously-bypass-hook-trust'] },
  { host: 'opencode', client: 'opencode', flags: [] },
  { host: 'pi', client: 'pi', flags: [] },
  { host: 'qwen', client: 'qwen-code', flags: [] },
  { host: 'gemini', client: 'gemini-cli', flags: [] },
];

/** The edit counts once, and so does the failure: twice would be a streak of two. */
function expectTheFixOnRecord(status) {
  expect(status).toMatchObject({ mutationGeneration: 1, failureStreak: 1, verified: false });
  expect(status.checks).toContainEqual(expect.objectContaining(FAILING_SUITE));
}

test('claude: the guards deny and hold, the proxy counts nothing twice, and uninstall is exact', options, async () => {
  const script = `
    mkdir ~/.claude; printf '{\\n\\t"env": {"MINE":"1"},\\n\\t"model": "sonnet"\\n}' >~/.claude/settings.json
    cp ~/.claude/settings.json $OUT/before
    tiergate install claude --guards --url http://127.0.0.1:${PORT}
    ${turn('claude-code', 'fix')}
    tiergate status --json >$OUT/fixed; cp $OUT/requests.jsonl $OUT/fix-requests
    ${turn('claude-code', 'spawn')}
    tiergate status --json >$OUT/delegated
    node -p 'JSON.parse(fs.readFileSync(os.homedir() + "/.claude/settings.json")).statusLine.command' | sh >$OUT/line
    tiergate uninstall
    cp ~/.claude/settings.json $OUT/after; find ~/.claude -path '*skills/tiergate*' >$OUT/left`;
  const { read, json } = await runAsUser('claude-code', script, {});

  expectTheFixOnRecord(json('fixed'));
  const held = read('fix-requests')
    .split('\n')
    .filter((request) => request.includes(STOP_BLOCKED));
  expect(held).toHaveLength(1);
  expect(read('requests.jsonl')).toContain('this delegation is over 1500 characters');
  // The subagent would have written a file.
  expect(json('delegated')).toMatchObject({ mutationGeneration: 1, guards: { spawn: 1, close: 1 } });
  expect(read('line')).toContain('sonnet');
  expect(read('after')).toBe(read('before'));
  expect(read('left')).toBe('');
});

test.for(AGENTS)('$host: the hooks record the work, with no proxy', options, async ({ host, client, flags }) => {
  const script = `
    tiergate install ${host}
    ${turn(client, 'fix', ...flags)}
    tiergate status --json >$OUT/status; cat $OUT/[0-9]*.json >$OUT/sent`;
  const { read, json } = await runAsUser(client, script);
  expectTheFixOnRecord(json('status'));
  expect(read('sent')).toContain('tiergate, on the work in this workspace');
  expect(read('sent')).toContain('tiergate-verify');
  expect(read('sent')).not.toContain(STOP_BLOCKED);
});

test.for(AGENTS)('$host: the hooks alone verify a true fix', options, async ({ host, client, flags }) => {
  const script = `
    tiergate install ${host}; ${FIX_OTHER_BUG}
    ${turn(client, 'fix', ...flags)}
    tiergate status --json >$OUT/status`;
  const { json } = await runAsUser(client, script);
  expect(json('status')).toMatchObject({ verified: true, basis: 'tree' });
});

test.for(AGENTS)('$host: `tiergate run` alone verifies a true fix, until a later edit', options, async ({ client }) => {
  const script = `
    . $OUT/upstream.sh; ${FIX_OTHER_BUG}
    tiergate run -- ${turn(client, 'fix')}
    tiergate status --json >$OUT/status; tiergate log --json >$OUT/log
    echo >>calc.js; tiergate status --json >$OUT/edited`;
  const { json } = await runAsUser(client, script, {});
  expect(json('status')).toMatchObject({ verified: true, basis: 'tree' });
  expect([json('log').find(({ turn }) => turn === 'step').verified, json('edited').verified]).toEqual([true, false]);
});

/** Qwen Code has one, but does not run it after a single prompt. */
const WITHOUT_END_HOOK = ['opencode', 'qwen'];

/** Read from the store, since a real agent's run cannot wait the minutes until a refresh is due. */
async function isKeptWarm(folder: string, conversation: string): Promise<boolean> {
  const store = await openStore({ path: join(folder, 'home', 'tiergate.db'), retentionDays: 90 });
  const caches = readKeptCaches(createMemory(store.memory), toThreadName(conversation), conversation);
  return (await caches.finally(store.close)) !== undefined;
}

const PROXIED = AGENTS.flatMap((agent) => [
  { ...agent, lock: 'no token', token: '' },
  { ...agent, lock: 'a token', token: 'made-up-token-of-the-proxy' },
]);

test.for(PROXIED)('$host: --proxy reaches a proxy with $lock', options, async ({ host, client, flags, token }) => {
  // The rig's own ways to the proxy are closed, so only the installed one is left.
  const script = `
    unset ANTHROPIC_BASE_URL ANTHROPIC_API_KEY OPENAI_BASE_URL OPENAI_API_KEY OPENAI_MODEL GOOGLE_GEMINI_BASE_URL GEMINI_API_KEY
    grep -rl :${PORT} ~ | xargs -r sed -i s/:${PORT}/:1/
    ${token && `export TIERGATE_PROXY_AUTH_TOKEN=${token}`}
    ${token && host === 'gemini' ? `export GEMINI_API_KEY=${token}` : ''}
    TIERGATE_PORT=${PORT} tiergate install ${host} --guards --proxy
    ${turn(client, 'fix', ...flags)}
    tiergate status --json >$OUT/status; tiergate log --json >$OUT/log`;
  const { folder, read, json } = await runAsUser(client, script, { env: { TIERGATE_PROXY_AUTH_TOKEN: token } });
  expectTheFixOnRecord(json('status'));
  expect(json('log').map(({ rule }) => rule)).toContain('tool-loop');
  const { conversation } = json('log').find(({ turn }) => turn === 'step');
  expect(await isKeptWarm(folder, conversation)).toBe(WITHOUT_END_HOOK.includes(host));
  // `opencode run` ends at the first stop, whatever a plugin says.
  if (host !== 'opencode') expect(read('requests.jsonl')).toContain(STOP_BLOCKED);
});

// Codex skips a hook whose hash it works out differently, so only the real one can show that ours is right.
test('codex: under run in a terminal, the hook that says who answered is trusted', options, async () => {
  const run = `TIERGATE_HOME="$shown/home" "$shown/node" "$shown/clone/bin/tiergate.js" run -- ${turn('codex', 'hello')}`;
  const script = `. $OUT/upstream.sh; export shown; script -qec ${quoted(run)} $OUT/screen`;
  const { read } = await runAsUser('codex', script, {});
  expect(stripVTControlCharacters(read('screen'))).toContain('hook: Stop Completed');
});
