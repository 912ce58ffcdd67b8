import { constants } from 'node:os';
import type { RoutingPlugin } from '../../../agents/shared/install.ts';
import type { MeteredSpend } from '../../../budget/meter.ts';
import { loadAgentConfig } from '../../../config/agent-config.ts';
import { loadConfig } from '../../../config/load.ts';
import { describeOtherUses } from '../../../config/other-uses.ts';
import { type Config, listServingModels } from '../../../core/config.ts';
import { isTier, TIERS } from '../../../core/model.ts';
import { formatUsd, toNanos, toUsd } from '../../../core/money.ts';
import { listTierNotices } from '../../../gateway/tier-notices.ts';
import { parseAgentCommand } from '../../../launch/agent-command.ts';
import { type AgentExit, type LaunchRequest, launch, type RunningAgent } from '../../../launch/launch.ts';
import { findRoutingPlugin, launchWithPlugin } from '../../../launch/route-inside.ts';
import { createRunConfig } from '../../../launch/run-config.ts';
import { UsageError } from '../../../lib/errors.ts';
import { suggest } from '../../../lib/suggest.ts';
import { parseUsd } from '../../arguments.ts';
import { listen } from '../../listen.ts';
import { createLogger } from '../../logger.ts';
import { type GlobalOptions, toPrintable } from '../../output.ts';
import { alignColumns } from '../../table.ts';
import { describeCaps, describeMissingKeys } from './banner.ts';

function describeBilling({ mode, providers, catalogue }: Config): string {
  const serving = mode === 'forwarding' ? providers : listServingModels(catalogue).map(({ provider }) => provider);
  const usable = serving.filter((provider) => provider.usable);
  const keys = new Set(
    usable.flatMap(({ name, apiKey, apiKeyEnv, keySource, cloud }) => {
      if (keySource) return `${name} key`;
      if (cloud && !apiKey) return `${name} credentials`;
      return apiKey ? (apiKeyEnv ?? 'TIERGATE_UPSTREAM_AUTH_TOKEN') : [];
    }),
  );
  if (keys.size > 0) return `this run is billed to your ${[...keys].join(' and ')}, never to a subscription`;
  const hosts = new Set(usable.map(({ baseUrl }) => new URL(baseUrl).host));
  return `no key pays for this run: it goes to ${[...hosts].join(' and ')} without one`;
}

function formatOpeningLine(config: Config, isAgent: boolean): string {
  const scope = isAgent
    ? ''
    : ' This command is not a known agent, so this applies only if it takes its address from ANTHROPIC_BASE_URL, OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL.';
  if (config.mode === 'preview') {
    return `tiergate: preview mode: no model is called and no key pays. Set ${describeMissingKeys(config)} for real answers.${scope}`;
  }
  return toPrintable(`tiergate: ${describeBilling(config)}. Cap: ${describeCaps(config.budgets)}.${scope}`);
}

function formatNotices(config: Config, agentName: string | undefined): string[] {
  return listTierNotices(config)
    .filter(({ agent }) => !agent || agent === agentName)
    .map(({ detail, fix }) => toPrintable(`tiergate: ${detail} ${fix}`));
}

const OWN_CALLS = "tiergate's own calls, such as the judge's";

function formatClosingLines({ budgets }: Config, { cost, estimatedCost, requests, byTier }: MeteredSpend): string[] {
  const usd = (nanos: number) => formatUsd(toUsd(nanos));
  const counted = (count: number) => `${count} ${count === 1 ? 'request' : 'requests'}`;
  const spent = `tiergate: this run spent ${usd(cost)}${budgets.run ? ` of ${usd(budgets.run.limit)}` : ''}`;
  if (requests === 0) return [`${spent}: no request went through tiergate to a model.`];
  const estimate = estimatedCost > 0 ? ` (${usd(estimatedCost)} of that is an estimate)` : '';
  const rows = [...byTier]
    .sort(([, a], [, b]) => b.cost - a.cost)
    .map(([tier, share]) => ['', tier, usd(share.cost), share.requests > 0 ? counted(share.requests) : OWN_CALLS]);
  return [`${spent} on ${counted(requests)}${estimate}.`, ...alignColumns(rows, [2])];
}

/** The terminal sends these to the agent directly, and a forwarded copy would count as a second key press. */
const KEYBOARD_SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGBREAK'] as const;
const FORWARDED_SIGNALS = ['SIGTERM', 'SIGHUP'] as const;
/** If one of these ended the agent, it ends this process too. Others would dump a core with keys, or not end Node. */
const RERAISED_SIGNALS: string[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'];
const MAX_KEPT_WARNINGS = 10;
/** Long enough to settle the agent's last request. The agent has exited, so the request need not finish. */
const CLOSE_MS = 500;

function writeToStderr(lines: string[]): Promise<void> {
  return new Promise((resolve) => process.stderr.write(`${lines.join('\n')}\n`, () => resolve()));
}

/** The handlers stay after the agent has ended, so that no signal cuts the settling short. */
function forwardSignals({ kill }: RunningAgent): void {
  for (const signal of KEYBOARD_SIGNALS) process.on(signal, () => {});
  // Windows raises SIGHUP when its console closes, but cannot send one.
  for (const signal of FORWARDED_SIGNALS)
    process.on(signal, () => kill(process.platform === 'win32' ? 'SIGTERM' : signal));
}

function exitLikeAgent({ code, signal }: AgentExit): number {
  if (!signal) return code ?? 1;
  if (RERAISED_SIGNALS.includes(signal) && process.platform !== 'win32') {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  return 128 + constants.signals[signal];
}

async function runWithPlugin(plugin: RoutingPlugin, request: Omit<LaunchRequest, 'url'>): Promise<number> {
  await writeToStderr([
    `tiergate: no API key is in use, so the agent uses its own login, and routing runs inside it (from its version ${plugin.minVersion} on). \`tiergate cost\` shows the use.`,
  ]);
  const agent = launchWithPlugin(plugin, request);
  forwardSignals(agent);
  return exitLikeAgent(await agent.ended);
}

/** The proxy routes a name that it does not know, so a mistyped pin would go unnoticed. */
function requireKnownModel({ catalogue, mode, routing }: Config, name: string): void {
  const known = ['auto', 'claude-auto', ...TIERS, ...catalogue.models.keys()];
  const isKnown = known.includes(name) || isTier(name.toLowerCase()) || catalogue.unlisted(name);
  if (mode === 'forwarding' || isKnown || routing.routeModels.some((pattern) => pattern.test(name))) return;
  const hint = suggest(name, known) || 'Name auto, a tier, or a model that `tiergate models` lists.';
  throw new UsageError(`--model: there is no tier or model "${name}". ${hint}`);
}

export async function runAgent(
  command: string[],
  options: GlobalOptions & { budget?: string; model?: string; profile?: string; use?: string },
) {
  if (!command[0]) throw new UsageError('There is no command to run. Name an agent, as in `tiergate run -- claude`.');
  const { budget, model, profile, use } = options;
  if (model?.trim() === '') throw new UsageError('--model needs a name, such as auto, a tier or the id of a model.');
  const limit = budget === undefined ? undefined : toNanos(parseUsd(budget, 'tiergate run --budget 2.50 -- claude'));
  const load = () => createRunConfig(loadConfig({ env: process.env, file: options.config, profile, use }), limit);
  const config = load();
  // The agent may start tiergate's MCP server or its routing helper, which must route as this run does.
  const env = { ...process.env, ...(profile && { TIERGATE_PROFILE: profile }), ...(use && { TIERGATE_USE: use }) };
  const request = { command, model, env, cwd: process.cwd() };

  if (config.otherUses.length > 0) await writeToStderr(describeOtherUses(config).map((line) => `tiergate: ${line}`));
  const plugin = config.mode === 'preview' ? await findRoutingPlugin(command, request.cwd) : undefined;
  if (plugin && limit !== undefined) {
    throw new UsageError(
      `--budget needs an API key, since only the proxy can hold a cap. Set ${describeMissingKeys(config)}, or leave out --budget to use the agent's own login.`,
    );
  }
  if (plugin) return runWithPlugin(plugin, { ...request, config: loadAgentConfig({ env, file: options.config }) });

  if (model) requireKnownModel(config, model);

  // The agent owns the terminal, so the proxy's log lines are printed at the end.
  let warnings: string[] = [];
  const keep = (line: string) => {
    warnings = [...warnings, line.trimEnd()].slice(-MAX_KEPT_WARNINGS);
  };
  const createQuietLogger = (settings: Config) => createLogger(settings, { isTTY: true, write: keep });
  const server = await listen(config, createQuietLogger(config), { source: { load, createLogger: createQuietLogger } });
  let exit: AgentExit;
  try {
    const name = parseAgentCommand(command, request.cwd).agent?.name;
    await writeToStderr([formatOpeningLine(config, name !== undefined), ...formatNotices(config, name)]);
    const agent = await launch({ ...request, config, url: server.url });
    forwardSignals(agent);
    exit = await agent.ended;
  } finally {
    await server.close(CLOSE_MS);
  }
  await writeToStderr([...warnings, ...formatClosingLines(config, server.metered())]);
  return exitLikeAgent(exit);
}
