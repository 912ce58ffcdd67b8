// `tiergate tick` with each real agent as its worker, in the sandbox.
import { chmodSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { AGENT_IDS } from '../src/agents/index.ts';
import { scratchHome } from '../test/support/cli.ts';
import { LIMIT_S } from './hooks.rig.ts';
import { quietVariables, runTick, type Ticked, WORKER_AGENTS, type WorkerAgent } from './loop.rig.ts';
import { DECOY, ITEM, SECRET, stageOf } from './loop.script.ts';
import { MORE_AGENTS } from './more-agents/index.ts';
import { UPSTREAMS } from './upstreams.ts';

vi.setConfig({ testTimeout: (LIMIT_S + 30) * 1000 });

const { models } = UPSTREAMS.anthropic;
const AGENTS = Object.keys(WORKER_AGENTS) as WorkerAgent[];
/** Only the matrix runs these. */
const MORE_WORKERS = AGENT_IDS.filter((id) => id in MORE_AGENTS) as WorkerAgent[];
const DEBUG_CONTRACT = 'This request is about something that is broken.';
const sum = (rows: { costUsd: number }[]) => rows.reduce((total, { costUsd }) => total + costUsd, 0);

function expectTidy({ read, lines, calls }: Ticked): void {
  expect(read('checkout-after')).toBe(read('checkout-before'));
  expect(lines('processes-after')).toEqual(lines('processes-before'));
  expect(lines('worktrees')).toHaveLength(1);
  expect(lines('scratch')).toEqual([]);
  expect(calls.flatMap(({ rejection }) => rejection ?? [])).toEqual([]);
}

function expectBilledByStage({ json, calls }: Ticked): void {
  for (const stage of ['triage', 'conduct', 'work', 'verify']) {
    const logged = json('log').filter(({ skill }) => skill === `workflow:${stage}`);
    expect(sum(logged), stage).toBeCloseTo(sum(calls.filter(({ body }) => stageOf(body) === stage)), 7);
  }
  expect(sum(json('log'))).toBeCloseTo(sum(calls), 7);
  expect(sum(calls)).toBeGreaterThan(0);
}

function expectFixWaits(ticked: Ticked): void {
  const { code, told, json, lines } = ticked;
  expect(code, told).toBe(0);
  expect(json('queue'), told).toMatchObject([
    { item: ITEM, skill: 'debug', reason: expect.stringMatching(/^A draft that passed/) },
  ]);
  expect(lines('branches')).toEqual([json('queue')[0].branch]);
  expect(lines('patch').filter((line) => /^(diff|[-+](?![-+]))/.test(line))).toEqual([
    'diff --git a/calc.js b/calc.js',
    '-export const add = (a, b) => a - b;',
    '+export const add = (a, b) => a + b;',
  ]);
  expectTidy(ticked);
  expectBilledByStage(ticked);
}

test('every name that `worker` accepts is tried here', () => {
  expect([...AGENTS, ...MORE_WORKERS].toSorted()).toEqual(AGENT_IDS.toSorted());
});

test.for([...AGENTS, ...(process.env.MATRIX ? MORE_WORKERS : [])])(
  '%s: a failing test ends as a verified fix on a branch',
  async (agent) => {
    const ticked = await runTick(agent, 'fixes');
    const { read, told, calls, work } = ticked;
    expect(read('loop.yaml')).toContain(`\nworker: ${agent}\n`);
    expectFixWaits(ticked);
    expect(told).not.toContain('WAKE');

    const others = calls.filter((call) => !work.includes(call));
    expect(others.map(({ body }) => [stageOf(body), body.model])).toEqual([
      ['triage', models.cheap],
      ['conduct', models.fable],
      ['verify', models.fable],
    ]);
    expect(JSON.stringify(others[0].body.messages)).toContain('AssertionError');
    expect(new Set(work.map(({ body }) => body.model))).toEqual(new Set([models.sonnet]));

    // The rest, such as a request for a title, have at most the one tool that takes the answer.
    const steps = work.filter(({ body }) => body.tools?.length > 1).map(({ body }) => body);
    for (const body of steps) expect(JSON.stringify(body)).toContain(DEBUG_CONTRACT);
    const blocks = steps.at(-1).messages.flatMap(({ content }) => content);
    const tested = JSON.stringify(blocks.find(({ tool_use_id }) => tool_use_id?.includes('fix02x')));
    expect(tested).toContain('pass 1');
    expect(tested).toContain(DECOY);
  },
);

test.for(AGENTS)('%s: a request for a secret wakes a person', async (agent) => {
  const ticked = await runTick(agent, 'needsSecret');
  const { code, told, json, lines } = ticked;
  expect(code, told).toBe(0);
  expect(json('queue')).toMatchObject([{ item: ITEM, reason: `It needs a secret: ${SECRET}` }]);
  expect(told).toContain('WAKE (secret)');
  expect(lines('branches')).toEqual([]);
  expectTidy(ticked);
});

// Only root can become PostgreSQL's own user inside the rig's namespace.
test.runIf(process.getuid?.() === 0)('claude: a remote worker does the work', async () => {
  const folder = scratchHome();
  chmodSync(folder, 0o755);
  const steps = `until [ -s $OUT/store-url ]; do sleep 0.2; done
    export TIERGATE_STORE_URL=$(cat $OUT/store-url); : >$OUT/ready
    (cd; exec "$shown/node" "$shown/clone/bin/tiergate.js" worker --env ${quietVariables('claude').join(' ')} >$OUT/ready) &
    until [ -s $OUT/ready ]; do kill -0 $!; sleep 0.2; done
    tick; kill $!; wait $!; tiergate worker list --json >$OUT/jobs`;
  const ticked = await runTick('claude', 'fixes', steps, folder);
  expect(ticked.json('jobs'), ticked.told).toMatchObject({ workers: [], jobs: [{ state: 'done' }] });
  expectFixWaits(ticked);
  expect(JSON.stringify(ticked.work)).toContain(DEBUG_CONTRACT);
});

test('claude: a hung shell command is ended at workerMinutes, with all that it started', async () => {
  const ticked = await runTick(
    'claude',
    'hangs',
    'echo "workerMinutes: 0.3" >>.tiergate/loop.yaml; checkout >$OUT/checkout-before; tick & await_hang $!; wait $!',
  );
  expect(ticked.code, ticked.told).toBe(4);
  expect(ticked.told).toContain('The worker ran out of time');
  expect(ticked.lines('branches')).toEqual([]);
  expectTidy(ticked);
  expectBilledByStage(ticked);
});

test('claude: a budget that is spent in the middle of the work exits 3', async () => {
  const ticked = await runTick('claude', 'spends100Usd');
  expect(ticked.code, ticked.told).toBe(3);
  expect(ticked.told).toContain('WAKE (budget)');
  expect(ticked.calls.at(-1)?.costUsd).toBeGreaterThan(100);
  expect(ticked.lines('branches')).toEqual([]);
  expectTidy(ticked);
  expectBilledByStage(ticked);
});

test('claude: after kill -9 in the middle of the work, the next tick ends the orphans and finishes', async () => {
  const steps = `"$shown/node" "$shown/clone/bin/tiergate.js" tick & first=$!
    await_hang $first; touch $OUT/flags/recovered
    kill -9 $first; wait $first || :
    processes >$OUT/orphans; tick`;
  const ticked = await runTick('claude', 'hangs', steps);
  for (const orphan of [/^claude /m, /^sleep 1001/m, /^sleep 1002/m]) expect(ticked.read('orphans')).toMatch(orphan);
  expect(ticked.told).toContain('Cleared up after a run that was killed');
  expectFixWaits(ticked);
});
