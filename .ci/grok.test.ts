// The real Grok with what `tiergate install` gives it. Only the matrix runs these.
import { expect, test, vi } from 'vitest';
import { runAgent } from './agents.rig.ts';
import { LIMIT_S, PORT, runAsUser } from './hooks.rig.ts';
import { grok } from './more-agents/grok.ts';
import { quoted, toExports } from './shared.ts';

vi.setConfig({ testTimeout: (LIMIT_S + 30) * 1000 });

const { edit, write, bash } = grok.tools;
const [FIX, DELEGATE, CHILD, SLOW] = ['Fix add.', 'Get some help.', 'Write the notes.', 'Run the slow suite.'];
const PLAN = 'Support division.';
const spawn = (prompt: string) => ['spawn_subagent', { prompt, description: 'Help', background: false }];
const STEPS = {
  [FIX]: [
    edit({ path: 'calc.js', oldString: 'no such text', newString: 'a + b' }),
    edit({ path: 'calc.js', oldString: 'a - b', newString: 'a + b' }),
    bash({ command: 'npm test' }),
    ['search_tool', { query: 'tiergate consult' }],
  ],
  [DELEGATE]: [spawn('Check every line. '.repeat(100)), spawn(CHILD)],
  [CHILD]: [write({ path: 'notes.js', content: '' }), bash({ command: 'npm test' })],
  [PLAN]: [['exit_plan_mode', {}]],
  [SLOW]: [
    ['run_terminal_command', { command: 'npm test', description: 'Test', background: true }],
    bash({ command: 'sleep 5' }),
  ],
};

const turn = (prompt: string, resumes = false) => grok.argv(prompt, resumes).map(quoted).join(' ');
const INSTALL = `tiergate install claude grok --guards --url http://127.0.0.1:${PORT}`;
/** A hook of the user's in Claude Code's settings, which shows that Grok runs those. */
const WITNESS = { hooks: { PostToolUse: [{ hooks: [{ type: 'command', command: 'cat >>/media/out/witness' }] }] } };
const LOGIN = { key: 'made-up', auth_mode: 'oidc', create_time: new Date().toISOString(), user_id: 'dev' };
const LOGINS = { 'https://auth.x.ai::b1a00492-073a-47ea-816f-4c329264a828': LOGIN };
const LOG_IN = `echo ${quoted(JSON.stringify(LOGINS))} >~/.grok/auth.json`;

function runWithGrok(script: string, settings = {}) {
  const start = `${toExports(grok.env)}mkdir ~/.claude ~/.grok
    echo ${quoted(JSON.stringify(WITNESS))} >~/.claude/settings.json`;
  return runAsUser('pi', `${start}\n${script}`, { stack: 'grok.stack.ts', steps: STEPS, settings });
}

test.for([
  ['the hooks and the proxy', {}],
  ['the hooks alone', { evidence: { enabled: false } }],
])("with Claude Code's hooks installed too, %s count everything once", async ([, settings]) => {
  const script = `${INSTALL}
    ${turn(FIX)}; tiergate status --json >$OUT/fixed; cp $OUT/requests.jsonl $OUT/fix-requests
    ${turn(DELEGATE)}; tiergate status --json >$OUT/delegated; tiergate log --json --limit 100 >$OUT/log`;
  const { read, json } = await runWithGrok(script, settings);

  expect(read('witness')).toContain('search_replace');
  expect(json('fixed')).toMatchObject({ mutationGeneration: 1, failureStreak: 1, guards: { start: 1, close: 1 } });
  expect(json('delegated')).toMatchObject({ mutationGeneration: 2, failureStreak: 2, guards: { start: 2, spawn: 1 } });
  expect(read('requests.jsonl')).toContain('this delegation is over 1500 characters');

  const requests = read('fix-requests').trim().split('\n');
  const last = requests.findLast((request) => request.includes('tiergate is blocking this stop'));
  for (const once of ['tiergate is blocking this stop', '- tiergate-debug', 'tiergate__consult']) {
    expect.soft(last.split(once), once).toHaveLength(2);
  }
  const main = json('log').filter(({ rule }) => rule !== 'side-request');
  expect(main.filter(({ turn, subagent }) => turn === 'human' && !subagent)).toHaveLength(2);
  expect(main.filter(({ subagent }) => subagent)).toHaveLength(3);
  expect(new Set(main.map(({ conversation }) => conversation)).size).toBe(2);
});

test('the proxy records a check that ends in the background', async () => {
  const { json } = await runWithGrok(`${INSTALL}; ${turn(SLOW)}; tiergate status --json >$OUT/status`);
  expect(json('status')).toMatchObject({ failureStreak: 1, checks: [{ name: 'npm test', result: 'fail' }] });
});

test("run resumes an installed Grok's session on its own proxy, and changes no setting or login", async () => {
  const script = `${INSTALL}; ${turn('Hello.')}
    ${LOG_IN}
    cat ~/.grok/config.toml ~/.grok/auth.json >$OUT/before; . $OUT/upstream.sh
    tiergate run -- ${turn(FIX, true)} 2>$OUT/told
    cat ~/.grok/config.toml ~/.grok/auth.json >$OUT/after; tiergate status --json >$OUT/status
    tiergate uninstall; cat ~/.grok/config.toml >$OUT/left`;
  const { read, json } = await runWithGrok(script);
  expect(read('told')).toMatch(/this run spent \$[\d.]+ on 6 requests/);
  expect(json('status')).toMatchObject({ mutationGeneration: 1, failureStreak: 1 });
  expect(read('after')).toBe(read('before'));
  expect(read('left')).not.toContain('tiergate');
});

test("with the token's variable unset, an installed Grok does not send its login in its place", async () => {
  const listener = `require('http').createServer((request, response) => {
    if (request.method === 'POST') console.log(request.headers.authorization ?? 'none');
    response.writeHead(400).end();
  }).listen(${PORT + 10}, '127.0.0.1', () => console.error('ready'))`;
  const script = `export TIERGATE_PROXY_AUTH_TOKEN=made-up-proxy-token
    tiergate install grok --url http://127.0.0.1:${PORT + 10}; ${LOG_IN}
    "$shown/node" -e ${quoted(listener)} >>$OUT/sent 2>$OUT/ready &
    until [ -s $OUT/ready ]; do sleep 0.1; done
    ${turn('Hello.')} || true; unset TIERGATE_PROXY_AUTH_TOKEN
    ${turn('Hello.')} || kill $!`;
  const { read } = await runWithGrok(script);
  expect([...new Set(read('sent').trim().split('\n'))]).toEqual(['Bearer made-up-proxy-token', 'none']);
});

test.for([
  ['install --proxy', INSTALL, ''],
  ['run', 'tiergate install grok; . $OUT/upstream.sh', '"$shown/node" "$shown/clone/bin/tiergate.js" run --'],
])('in a terminal with %s, Fable plans until the approval, and the status line shows', async ([, setUp, starter]) => {
  const script = `${setUp}
    TIERGATE_HOME="$shown/home" tmux -u new-session -d -x 160 -y 50 ${starter} ${grok.argv('', false)[0]} --trust
    see() { for _ in $(seq 120); do tmux capture-pane -p >$OUT/screen; grep -qi "$1" $OUT/screen && return; sleep 0.5; done; false; }
    see '❯'; sleep 2; tmux send-keys -l ${quoted(`/plan ${PLAN}`)}; sleep 1; tmux send-keys Enter
    see approve; sleep 1; tmux send-keys a
    see Finished; see 'this session'; sleep 2; tmux kill-server
    tiergate log --json >$OUT/log`;
  const { json } = await runWithGrok(script);
  const log = json('log').reverse();
  const main = log.filter(({ rule }) => rule !== 'side-request');
  expect(main.map(({ attempts }) => attempts[0].tier)).toEqual(['fable', 'sonnet']);
  expect(log.filter(({ outcome }) => outcome !== 'ok')).toEqual([]);
});

test('it runs no unfinished call, and goes on by itself', async () => {
  const scenario = { upstream: 'anthropic', server: 'simulator', script: 'writesSlowly', turns: ['fix'], runFlags: [] };
  const { calc, turns } = await runAgent({ ...scenario, agent: 'grok' });
  expect(turns).toEqual([{ exit: '0', shown: expect.stringContaining('Fixed add.') }]);
  expect(calc).toMatch(/^export const add = \(a, b\) => a \+ b;\nexport const mul = .*;\n$/);
});
