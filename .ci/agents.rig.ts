// Runs one real agent through the proxy with the rig, and gathers what the agent, the upstream and the ledger saw.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { runCli } from '../test/support/cli.ts';
import type { Call, Json } from '../test/support/simulator-types.ts';
import { launchTurn } from './agents.launch.ts';
import type { SCRIPTS } from './agents.scripts.ts';
import { AGENTS, type AgentName, quoted, RIG } from './shared.ts';
import type { UpstreamName } from './upstreams.ts';

export interface Scenario {
  agent: AgentName;
  upstream: UpstreamName;
  /** The `use` setting, whose provider is then simulated in place of `upstream`. */
  use?: string;
  /** The rig's lenient mock, or the strict simulator. */
  server: 'mock' | 'simulator';
  /** Names from the rig's script, or text without commas. */
  turns: string[];
  /** Simulator only. */
  script?: keyof typeof SCRIPTS;
  /** Further sections for tiergate.yaml. */
  settings?: Json;
  /** Further arguments for the rig: `--fault F`, `--env K=V`, `-- AGENT FLAGS`. */
  rigArgs?: string[];
  /** If set, each turn goes through `tiergate run` with these flags, and not by base URL. */
  runFlags?: string[];
}

export interface Run {
  /** How each turn ended, and what the person saw. */
  turns: { exit: string; shown: string }[];
  /** The project's calc.js at the end. */
  calc: string;
  /** What the rig printed. */
  output: string;
  /** The upstream's calls, oldest first. */
  calls: Call[];
  cost: Json;
  /** What `status` says of the agent's project, the next move included. */
  status: Json;
  /** Oldest first. */
  log: Json[];
}

/** The rig must be given a client that it knows, though it never starts this one. */
const STAND_IN = { client: 'pi' };
const PORT = 8400;
const STOP_PORT = 8402;
export const TURN_LIMIT_S = 180;

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** The mock records no usage, because it reports the same for every reply. */
function mockCalls(folder: string): Call[] {
  const files = readdirSync(folder).filter((file) => /^\d+\.json$/.test(file));
  return files
    .sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))
    .map((file) => readJson(folder, file))
    .filter(({ reply }) => reply)
    .map((call) => ({
      ...call,
      usage: call.path.includes('/messages')
        ? { input_tokens: 1000, output_tokens: 20 }
        : { prompt_tokens: 1000, completion_tokens: 20 },
    }));
}

/** Kept after a failure, or with KEEP_RUNS set. */
function runFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'tiergate-run-'));
  onTestFinished(({ task }) => {
    if (process.env.KEEP_RUNS || task.result?.errors?.length) console.log(`The run's files are in ${folder}`);
    else rmSync(folder, { recursive: true, force: true });
  });
  return folder;
}

export async function runAgent(scenario: Scenario): Promise<Run> {
  const folder = runFolder();
  // The rig's Node reads TypeScript, but the proxy is to run on the project's own.
  const command = [process.execPath, local('../bin/tiergate.js')];
  writeFileSync(join(folder, 'stack.json'), JSON.stringify({ scenario, command, port: PORT, stopPort: STOP_PORT }));
  const { client, ...asked } = AGENTS[scenario.agent] ?? STAND_IN;
  const turns = scenario.turns.map((turn, index) => (scenario.runFlags ? launchTurn(index) : turn));
  const options = {
    ...asked,
    turns: [...turns, `!cat calc.js && node -e "fetch('http://127.0.0.1:${STOP_PORT}')"`].join(),
    out: folder,
    timeout: TURN_LIMIT_S,
    'base-url': `http://127.0.0.1:${PORT}`,
    proxy: `exec node ${quoted(local('agents.stack.ts'))} ${quoted(folder)}`,
  };
  const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const rig = spawn('sh', [join(RIG, 'run.sh'), client, ...args, ...(scenario.rigArgs ?? [])], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void rig.kill('SIGKILL'));
  const [output] = await Promise.all([text(rig.stdout), once(rig, 'close')]);

  const exits = [...output.matchAll(/: exit=(\w+) requests=/g)].map((match) => match[1]);
  expect(exits[scenario.turns.length], `the rig did not reach its end:\n${output}`).toBe('0');
  const end = readJson(folder, 'end.json');
  if (!scenario.runFlags) expect(end.exitCode, 'the exit code of tiergate serve').toBe(0);

  const report = async (...words: string[]) =>
    JSON.parse((await runCli([...words, '--json'], { home: folder })).stdout);
  const shown = (index: number) => readFileSync(join(folder, `turn-${index + 1}.txt`), 'utf8');
  return {
    turns: turns.map((_turn, index) => ({ exit: exits[index], shown: shown(index) })),
    calc: shown(turns.length),
    output,
    calls: end.calls ?? mockCalls(folder),
    // Not "today", which may end during the run.
    cost: await report('cost', '--since', '1d'),
    status: await report('status', '--workspace', '/home/dev/project'),
    log: (await report('log', '--limit', '1000')).reverse(),
  };
}
