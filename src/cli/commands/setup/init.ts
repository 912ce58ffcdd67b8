import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { loadSkills } from '../../../../compiler/skills.ts';
import { loadConfig } from '../../../config/load.ts';
import { resolveHome, SETTINGS_FILE } from '../../../config/paths.ts';
import { shipped } from '../../../config/shipped.ts';
import { LOOP_FILE } from '../../../evidence/gate.ts';
import { resolveWorkspace } from '../../../evidence/workspace.ts';
import { getErrorMessage, UsageError } from '../../../lib/errors.ts';
import { shippedPath } from '../../../lib/package.ts';
import { writeLoopStarter } from '../../../loop/commands/init.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printMessage, printReport } from '../../output.ts';
import { alignColumns } from '../../table.ts';
import { addProjectRules, type StarterResult, writeProjectSkills } from './init-project.ts';

const STARTER = `# yaml-language-server: $schema=${pathToFileURL(shippedPath('dist', 'schemas', 'tiergate.schema.json'))}
# tiergate's settings. Flags and environment variables override this file.
# Keys never go here: a provider names the variable that holds its key.
# To change a setting, remove the "# " in front of it. The values shown are the defaults, except under "For example".

# use: anthropic # the provider of all four tiers: ${Object.keys(shipped.uses).join(', ')}

budgets:
  # dailyUsd: 50 # null is no cap
  # monthlyUsd: null
  # conversationUsd: null
  ## For example:
  # tierDailyUsd: { fable: 20 }
  # timezone: Europe/Paris # when a day starts; by default this machine's zone

tiers:
${Object.entries(shipped.uses.anthropic)
  .map(([tier, model]) => `  # ${tier}: ${model}`)
  .join('\n')}

fallback: # a map given here replaces its default, and {} turns it off
  # refusal: { fable: opus, opus: sonnet, sonnet: opus, cheap: sonnet }
  # error: { fable: opus, opus: sonnet, sonnet: opus, cheap: sonnet }

routing:
  # profile: balanced # who works: Opus in best, Sonnet in balanced, the cheap tier in thrifty
  # routeModels: [] # model names to route instead of pin, such as "claude-*"
  # fableColdTokens: 200000
  ## For example:
  # extraRules: [{ when: { text: migration }, tier: opus }]
  # maxEffort: high # when set, it also limits an effort that you ask for

contracts:
  # enabled: true
  # dirs: [] # folders of your own skills

server:
  # host: 127.0.0.1
  # port: 8080

store:
  # retentionDays: 90

providers:
  ## For example:
  # local: { api: openai-chat, baseUrl: "http://localhost:11434/v1" }

models: # prices are US dollars per million tokens
  ## For example:
  # my-model: { provider: local, context: 32768, maxOutput: 8192, prices: { input: 0, output: 0 } }
`;

const toKeptResult = (file: string): StarterResult => ({
  file,
  written: false,
  lines: [`Kept ${file}, which is already there.`],
});

function writeHomeStarter(home: string): StarterResult {
  const file = join(home, SETTINGS_FILE);
  if (existsSync(file)) return toKeptResult(file);
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(file, STARTER, { flag: 'wx', mode: 0o600 });
  } catch (error) {
    throw new UsageError(
      `Cannot write ${file} (${getErrorMessage(error)}). Set TIERGATE_HOME to a folder that you can write to.`,
    );
  }
  return { file, written: true, lines: [`Wrote ${file}. It changes nothing until you edit it.`] };
}

function writeRepositoryStarter(root: string): StarterResult {
  const file = join(root, LOOP_FILE);
  const found = writeLoopStarter(root, process.env);
  if (!found) return toKeptResult(file);
  const rows = Object.entries({
    ...found,
    worker: found.worker ?? 'no agent is on the PATH. Install one, and name it under `worker`.',
    gate: found.gate.length > 0 ? found.gate : 'no checks were found. Name them under `gate`.',
  }).map(([key, value]) => [`  ${key}`, [value].flat().join(', ') || 'none']);
  return { file, written: true, lines: [`Wrote ${file}, for the unattended loop:`, ...alignColumns(rows)] };
}

function findRepository(named: string | undefined): string | undefined {
  const directory = resolve(named ?? '.');
  const { root } = resolveWorkspace(directory);
  if (existsSync(join(root, '.git'))) return root;
  if (named === undefined) return undefined;
  throw new UsageError(`${directory} is not in a git repository. Name one, or leave --workspace out.`);
}

type InitOptions = WorkspaceOptions & { skills?: boolean; rules?: boolean };

function writeAgentFiles(root: string | undefined, { skills, rules, config }: InitOptions): StarterResult[] {
  if (!skills && !rules) return [];
  if (!root) throw new UsageError('--skills and --rules write into a git repository. Run this inside one.');
  const library = loadSkills(loadConfig({ env: process.env, file: config }).contracts.dirs);
  return [...(skills ? writeProjectSkills(root, library) : []), ...(rules ? [addProjectRules(root, library)] : [])];
}

export function runInit(options: InitOptions): void {
  const home = resolveHome(process.env);
  const root = findRepository(options.workspace);
  const outcomes = [...writeAgentFiles(root, options), writeHomeStarter(home)];
  const next = ['Next: `tiergate doctor` checks your edits, and `tiergate run -- claude` starts an agent with them.'];
  try {
    if (root) outcomes.push(writeRepositoryStarter(root));
    next.push(
      root
        ? 'For the loop, read its file and run `tiergate tick --dry-run`, which calls no model.'
        : 'Inside a git repository, `tiergate init` also sets up the unattended loop.',
    );
  } catch (error) {
    // The user may only want the home's file, and happen to be in a repository that is read-only or damaged.
    if (options.workspace !== undefined || !(error instanceof UsageError)) throw error;
    printMessage(`${LOOP_FILE} was not written. ${error.message}`);
  }
  const files = (written: boolean) => outcomes.filter((one) => one.written === written).map(({ file }) => file);
  printReport('init', { home, written: files(true), kept: files(false) }, options, () => [
    ...outcomes.flatMap(({ lines }) => lines),
    ...next,
  ]);
}
