// The commands that run on every turn or tool use, against an empty Node process.
import { spawnSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seeded } from '../random.ts';
import type { OnFault } from './load.ts';
import { scratchFolder, scratchWorkspace } from './scratch.ts';
import { homeAt, TIERGATE_BIN } from './servers.ts';
import { inTurn, median } from './statistics.ts';
import { prose, testRun } from './text.ts';

const RUNS_PER_ROUND = 3;

const SETTINGS = `# A second provider, a local model, caps and a rule.
providers:
  local: { api: openai-chat, baseUrl: "http://127.0.0.1:11434/v1", apiKeyEnv: null }
models:
  coder: { provider: local, context: 65536, prices: { input: 0, output: 0 } }
tiers:
  cheap: [deepseek-flash, coder]
budgets:
  dailyUsd: 30
  monthlyUsd: 400
  tierDailyUsd: { fable: 10 }
  timezone: Europe/Paris
routing:
  routeModels: ["claude-*"]
  extraRules:
    - { name: releases, when: { intent: release }, tier: opus, effort: high }
guards:
  spawnChars: 1200
`;

interface Command {
  name: string;
  args: string[];
  /** What Claude Code would give a hook. */
  input?: object;
  /** What its output must match. */
  says: RegExp;
}

function commandsOn(file_path: string): Command[] {
  const sessionHook = (event: string, input: object, says = /^$/) => ({
    name: `hook ${event}`,
    args: [TIERGATE_BIN, 'hook', event],
    input,
    says,
  });
  const hook = (event: string, what: string, tool_name: string, fields: object, says?: RegExp) => ({
    ...sessionHook(event, { tool_name, ...fields }, says),
    name: `hook ${event}, ${what}`,
  });
  const bash = (command: string, stdout: string) => ({
    tool_input: { command },
    tool_response: { stdout, stderr: '' },
  });
  const delegation = { tool_input: { subagent_type: 'general-purpose', prompt: prose(seeded(1), 2000) } };
  return [
    { name: 'node -e 0', args: ['-e', '0'], says: /^$/ },
    sessionHook('session-start', { source: 'startup' }, /additionalContext/),
    hook('pre-tool', 'Read', 'Read', { tool_input: { file_path } }),
    hook('pre-tool', 'Agent', 'Agent', delegation, /deny/),
    hook('post-tool', 'ls', 'Bash', bash('ls', 'package.json\nsrc')),
    hook('post-tool', 'Edit', 'Edit', { tool_input: { file_path }, tool_response: {} }),
    hook('post-tool', 'npm test', 'Bash', bash('npm test', testRun(seeded(1), 2000))),
    // It blocks a session only once.
    sessionHook('stop', { stop_hook_active: false }, /^$|blocking this stop/),
    sessionHook('session-end', { reason: 'other' }),
    // After the hooks, because spark says nothing until there has been work.
    { name: 'route', args: [TIERGATE_BIN, 'route', 'Add a retry limit to the export job'], says: /sonnet/i },
    { name: 'status', args: [TIERGATE_BIN, 'status'], says: /^Changed|verified/im },
    { name: 'status --line', args: [TIERGATE_BIN, 'status', '--line'], says: /of \$30/ },
    { name: 'spark', args: [TIERGATE_BIN, 'spark'], says: /\w/ },
  ];
}

export function measureCommands(rounds: number, onFault: OnFault) {
  const cwd = scratchWorkspace();
  const file = join(cwd, 'src/part0.js');
  const home = scratchFolder();
  const settings = join(home, 'tiergate.yaml');
  writeFileSync(settings, SETTINGS);
  const env = { ...homeAt(home), TIERGATE_CONFIG: settings, PATH: process.env.PATH };
  const commands = commandsOn(file).map((command) => ({ ...command, times: [] as number[] }));

  // Run 0 is not timed: it makes the store, and leaves what the commands keep for their next run.
  for (let run = 0; run <= rounds * RUNS_PER_ROUND; run++) {
    appendFileSync(file, `// ${run}\n`);
    for (const [index, { name, args, input, says, times }] of inTurn(commands, run).entries()) {
      const fields =
        input && JSON.stringify({ session_id: 'bench', cwd, tool_use_id: `toolu_${run}_${index}`, ...input });
      const started = performance.now();
      const { status, stdout, stderr } = spawnSync(process.execPath, args, {
        cwd,
        env,
        input: fields,
        encoding: 'utf8',
      });
      const ms = performance.now() - started;
      if (status !== 0 || !says.test(stdout)) onFault(name, `exit ${status}: ${stderr || stdout}`);
      else if (run > 0) times.push(ms);
    }
  }
  const floor = median(commands[0]?.times ?? []);
  return commands.map(({ name, times }) => ({ command: name, ms: median(times), ratio: median(times) / floor }));
}
