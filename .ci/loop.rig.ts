// A user with one real agent, a repository whose `npm test` fails, and a loop that `tiergate init` has set up.
import type { Call, Json } from '../test/support/simulator-types.ts';
import { PORT, runAsUser } from './hooks.rig.ts';
import { DECOY, stageOf, type WORKERS } from './loop.script.ts';
import { MORE_AGENTS } from './more-agents/index.ts';
import { CLIENTS, quoted, toExports } from './shared.ts';
import { UPSTREAMS } from './upstreams.ts';

const CALLS_PORT = 8402;
const PACKAGES = '/mnt/pkgs/node_modules';
const QUIET_JSON = '{"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false}}';
const QUIET_TOML = `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, daemon_updates = false }`;

/** Each has its default settings, except that it does not call its vendor: no provider, permission or trusted folder. */
export const WORKER_AGENTS = {
  claude: { client: 'claude-code', program: '@anthropic-ai/claude-code-linux-x64/claude' },
  opencode: { client: 'opencode', program: 'opencode-linux-x64/bin/opencode' },
  codex: { client: 'codex', program: '.bin/codex', settings: ['.codex/config.toml', QUIET_TOML] },
  pi: { client: 'pi', program: '.bin/pi' },
  qwen: { client: 'qwen-code', program: '.bin/qwen', settings: ['.qwen/settings.json', QUIET_JSON] },
  gemini: { client: 'gemini-cli', program: '.bin/gemini', settings: ['.gemini/settings.json', QUIET_JSON] },
};
export type WorkerAgent = keyof typeof WORKER_AGENTS;

/** Those of more-agents/ run in place of a client that the rig knows. */
function describeWorker(agent: string) {
  const more = MORE_AGENTS[agent];
  if (more) return { client: 'pi', path: more.argv('', false)[0], own: more.env ?? {} };
  return { ...WORKER_AGENTS[agent], path: `${PACKAGES}/${WORKER_AGENTS[agent].program}`, own: {} };
}

const PROVIDER_VARIABLE = /KEY|URL|MODEL|TRUST/;

/** Those by which the rig keeps an agent from calling its vendor. */
export function quietVariables(agent: WorkerAgent): string[] {
  const { client, own } = describeWorker(agent);
  const { env } = CLIENTS[client]('');
  const names = Object.keys(env).filter((name) => !PROVIDER_VARIABLE.test(name) || /DISABLE/.test(name));
  return ['npm_config_update_notifier', ...names, ...Object.keys(own)];
}

function install(agent: WorkerAgent): string {
  const { client, path, own, settings: [file, text] = [] }: Json = describeWorker(agent);
  const { env, files = {} } = CLIENTS[client]('');
  return `
    unset ${Object.keys(env)
      .filter((name) => PROVIDER_VARIABLE.test(name) && !quietVariables(agent).includes(name))
      .join(' ')} TIERGATE_HOME
    (cd; rm -f ${Object.keys(files).join(' ')}; ${file ? `echo ${quoted(text)} >${file}` : ''})
    mkdir ~/.tiergate; echo 'loop: { read: [/media/out/flags${file ? `, ~/${file}` : ''}] }' >~/.tiergate/tiergate.yaml
    mkdir $OUT/flags ~/bin; ln -s ${path} ~/bin/${agent}; PATH=~/bin:$PATH
    ${toExports(own)}`;
}

/** As a dev server might: one process in the shell's group, and one in a session of its own that has lost its parent. */
const HANG = `[ -e /media/out/flags/recovered ] && exec npm test
(setsid sleep 1001 >/dev/null 2>&1 &); sleep 1002 & wait`;

const SHELL_FUNCTIONS = `
  tiergate() { "$shown/node" "$shown/clone/bin/tiergate.js" "$@"; }
  tick() { code=0; tiergate tick --json >$OUT/tick 2>$OUT/told || code=$?; echo $code >$OUT/code; }
  processes() { for each in /proc/[0-9]*; do [ -e $each/exe ] && tr '\\0' ' ' <$each/cmdline && echo; done 2>/dev/null | grep -v postgres || :; }
  await_hang() { until processes | grep -q '^sleep 1002'; do kill -0 $1; sleep 0.2; done; }
  checkout() { git status --porcelain --ignored --untracked-files=all; git rev-parse HEAD --symbolic-full-name HEAD; git diff HEAD; git stash list; cat .git/config; }`;

/** The start of a script, after which the user has the agent, and a key for the simulator. */
export function setUpUser(agent: WorkerAgent): string {
  const { env } = UPSTREAMS.anthropic.configure(`http://127.0.0.1:${PORT}`);
  const variables = Object.entries(env).map((pair) => pair.join('='));
  return `${SHELL_FUNCTIONS}${install(agent)}
    export ${variables.join(' ')}`;
}

/**
 * `steps` is a script that ends with `tick`, and may use the other functions above. With `postgresFolder`, a server runs
 * there, whose URL is in $OUT/store-url.
 */
export async function runTick(
  agent: WorkerAgent,
  worker: keyof typeof WORKERS,
  steps = 'tick',
  postgresFolder?: string,
) {
  const script = `${setUpUser(agent)}
    echo ${quoted(HANG)} >hang.sh; echo ${quoted(DECOY)} >NOTES.md; rm test/mul.test.js
    tiergate init; echo 'env: [${quietVariables(agent)}]' >>.tiergate/loop.yaml; cp .tiergate/loop.yaml $OUT
    git add --all; git -c user.name=dev -c user.email=dev@example.com commit -qm 'Set up the loop'
    checkout >$OUT/checkout-before; processes >$OUT/processes-before
    ${steps}
    processes >$OUT/processes-after; checkout >$OUT/checkout-after
    git worktree list >$OUT/worktrees; find ~/.tiergate/worktrees -mindepth 1 >$OUT/scratch
    git for-each-ref --format='%(refname:short)' refs/heads/tiergate >$OUT/branches
    git log --branches=tiergate --not main --format= --patch --unified=0 >$OUT/patch
    tiergate queue --json >$OUT/queue; tiergate log --json >$OUT/log
    node -e "fetch('http://127.0.0.1:${CALLS_PORT}').then((reply) => reply.text()).then(console.log)" >$OUT/calls`;
  const stack = { stack: 'loop.stack.ts', port: PORT, callsPort: CALLS_PORT, worker, agent, postgresFolder };
  const { read, json } = await runAsUser(describeWorker(agent).client, script, stack);
  const calls: Call[] = json('calls');
  return {
    read,
    json,
    lines: (name: string) => read(name).split('\n').filter(Boolean),
    code: json('code'),
    /** The tick's standard error. */
    told: read('told'),
    calls,
    work: calls.filter(({ body }) => stageOf(body) === 'work'),
  };
}

export type Ticked = Awaited<ReturnType<typeof runTick>>;
