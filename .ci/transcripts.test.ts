// `tiergate replay` reads what the real agents write, and foretells what the same work costs through the proxy.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { replay as playLive } from '../bench/cost/replay.ts';
import { type Arm, startRig } from '../bench/cost/rig.ts';
import { scriptSession } from '../bench/cost/script.ts';
import { readSessions, type Session } from '../bench/cost/sessions.ts';
import { runCli, scratchHome } from '../test/support/cli.ts';
import type { Json } from '../test/support/simulator-types.ts';
import { sum } from '../test/support/tokens.ts';
import { toJsonLines } from '../test/support/transcripts.ts';
import { LIMIT_S, PORT, runAsUser } from './hooks.rig.ts';
import { CLIENTS, PROMPTS, quoted } from './shared.ts';

const PLAIN_PORT = 8402;
const SESSIONS = fileURLToPath(new URL('../../shared/sessions/dev.jsonl', import.meta.url));
const LIMIT = { timeout: LIMIT_S * 1000 };

/** Each turn is a prompt, or its name in the rig's script, and then any flags. */
function scriptTurns(client: string, turns: string[][]): string {
  const toLine = ([name, ...flags]: string[], index: number) =>
    `${CLIENTS[client]('')
      .argv(PROMPTS[name] ?? name, index > 0, flags)
      .map(quoted)
      .join(' ')} </dev/null`;
  return turns.map(toLine).join('\n');
}

const saveBill = (name: string) => `sleep 0.5; cp $OUT/calls.json $OUT/${name}.json`;
const RESET = 'git checkout -q .; git clean -qfd';

function sumTokens(calls: Json[]) {
  const total = (field: string) => sum(calls.map(({ usage }) => usage[field]));
  return {
    input: total('input_tokens'),
    output: total('output_tokens'),
    cacheRead: total('cache_read_input_tokens'),
    cacheWrite5m: total('cache_creation_input_tokens'),
    cacheWrite1h: 0,
  };
}

const sumUsd = (calls: Json[]) => sum(calls.map(({ costUsd }) => costUsd));

function expectWithinFivePercent(what: string, said: number, billed: number): void {
  console.log(`${what}: replay said ${said.toFixed(4)}, and the proxy cost ${billed.toFixed(4)}`);
  expect(Math.abs(billed / said - 1)).toBeLessThan(0.05);
}

/** The run ends before any cache is due for a refresh. */
const withoutRefreshes = ({ usd, profiles }: Json) => usd.balanced - profiles.balanced.keepWarmUsd;

test('Claude Code, with a subagent, a fork, a compaction and plan mode', LIMIT, async () => {
  const turns = [['fix'], ['spawn'], ['why', '--fork-session'], ['/compact'], ['hello', '--permission-mode', 'plan']];
  // Otherwise a resumed session asks for the model that answered last, which pins it.
  const work = scriptTurns(
    'claude-code',
    turns.map((turn) => [...turn, '--model', 'claude-opus-5-6']),
  );
  const { folder, json } = await runAsUser(
    'claude-code',
    `(. $OUT/direct.sh; ${work}); ${saveBill('direct')}
    tiergate replay --json >$OUT/replay.json
    mkdir $OUT/claude; mv ~/.claude/projects $OUT/claude; ${RESET}
    ${work}; ${saveBill('both')}`,
    { stack: 'transcripts.stack.ts' },
  );
  const [report, direct] = [json('replay.json'), json('direct.json')];
  expect(report).toMatchObject({ sessions: 2, requests: direct.length, tokens: sumTokens(direct) });
  expect(report.usd.recorded).toBeCloseTo(sumUsd(direct), 6);
  expect(report.usd.opus).toBeCloseTo(sumUsd(direct), 6);
  expectWithinFivePercent('claude-code', withoutRefreshes(report), sumUsd(json('both.json').slice(direct.length)));

  // ccusage does not read the file in which Claude Code keeps its call for a summary.
  execFileSync('find', [join(folder, 'claude'), '-name', 'calls.jsonl.record', '-delete']);
  const env = { PATH: process.env.PATH, HOME: scratchHome(), CLAUDE_CONFIG_DIR: join(folder, 'claude') };
  const ccusage = ['--map-root-user', '--net', String(process.env.CCUSAGE), 'claude', 'daily', '--json', '--offline'];
  const { totals } = JSON.parse(execFileSync('unshare', ccusage, { env, encoding: 'utf8' }));
  expect(JSON.parse((await runCli(['replay', '--json', join(folder, 'claude')])).stdout)).toMatchObject({
    requests: direct.length - 1,
    tokens: {
      input: totals.inputTokens,
      output: totals.outputTokens,
      cacheRead: totals.cacheReadTokens,
      cacheWrite5m: totals.cacheCreationTokens,
    },
  });
});

test.each([
  ['codex', '.codex/config.toml', [['fix'], ['spawn']]],
  ['opencode', '.config/opencode/opencode.json', [['spawn']]],
  ['pi', '.pi/agent/models.json', [['fix'], ['why']]],
])('%s', LIMIT, async (client, settings, turns) => {
  const work = scriptTurns(client, turns);
  const { json } = await runAsUser(
    client,
    `sed -i s/:${PORT}/:${PLAIN_PORT}/ ~/${settings}; ${work}; ${saveBill('direct')}
    tiergate replay --json >$OUT/replay.json; ${RESET}
    sed -i s/:${PLAIN_PORT}/:${PORT}/ ~/${settings}; ${work}; ${saveBill('both')}`,
    { stack: 'transcripts.stack.ts', plainPort: PLAIN_PORT },
  );
  const [report, direct] = [json('replay.json'), json('direct.json')];
  // OpenCode keeps no record of its call for a title.
  const recorded = direct.filter(({ hasTools }: Json) => hasTools);
  const tokens = sumTokens(recorded);
  // Over Chat Completions, it also takes what was written to the cache for plain input.
  if (client === 'opencode') Object.assign(tokens, { input: tokens.input + tokens.cacheWrite5m, cacheWrite5m: 0 });
  expect(report).toMatchObject({ sessions: 1, requests: recorded.length, tokens });
  expectWithinFivePercent(client, withoutRefreshes(report), sumUsd(json('both.json').slice(direct.length)));
});

/** Plays the sessions on a virtual clock, and returns the bill and each answered call with its time. */
async function play(arm: Arm, sessions: Session[]) {
  const rig = await startRig(arm, true);
  onTestFinished(rig.close);
  const calls: Json[] = [];
  // The benchmark takes each request's calls out of the list as soon as it is answered.
  const splice = rig.upstream.calls.splice.bind(rig.upstream.calls);
  rig.upstream.calls.splice = (start: number) => {
    const taken = splice(start);
    calls.push(
      ...taken.map(({ body, usage }) => ({
        model: body.model,
        input: body.messages.at(-1),
        usage,
        at: rig.clock.now(),
      })),
    );
    return taken;
  };
  let usd = 0;
  for (const session of sessions) {
    const { bill, failures } = await playLive(rig, session, { mode: 'off', wrong: 0, seed: 0 });
    expect(failures).toEqual([]);
    usd += sum(Object.values(bill));
  }
  return { usd, calls };
}

test('real sessions, with their pauses', LIMIT, async () => {
  const sessions = readSessions(SESSIONS)
    .filter(({ requests }) => requests.length <= 60)
    .slice(0, 10);
  const direct = await play('direct', sessions);
  const folder = scratchHome();
  for (const [number, session] of sessions.entries()) {
    const entries = [...scriptSession(session, 'auto')].flatMap(({ thread, answer }, index) => {
      const { model, input, usage, at } = direct.calls.shift();
      const common = { sessionId: session.id, isSidechain: thread !== '', agentId: thread, timestamp: new Date(at) };
      const isSummary = JSON.stringify(input).includes('This session is being continued');
      return [
        ...(isSummary ? [{ ...common, type: 'system', subtype: 'compact_boundary' }] : []),
        { ...common, type: 'user', message: input },
        { ...common, type: 'assistant', message: { id: `${number}.${index}`, model, content: answer, usage } },
      ];
    });
    writeFileSync(join(folder, `${number}.jsonl`), toJsonLines(entries));
  }
  const { usd, requests, profiles } = JSON.parse((await runCli(['replay', '--json', folder])).stdout);
  console.log(`${sessions.length} sessions, ${requests} requests`);
  expect(usd.recorded).toBeCloseTo(direct.usd, 4);
  expect(profiles.balanced.keepWarmUsd).toBeGreaterThan(0);
  expectWithinFivePercent('balanced', usd.balanced, (await play('balanced', sessions)).usd);
});
