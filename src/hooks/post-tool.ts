import { statSync } from 'node:fs';
import { basename } from 'node:path';
import type { HookInput } from '../agents/shared/hooks.ts';
import { toNonEmptyString } from '../agents/shared/traffic.ts';
import type { ToolEffect } from '../core/tool-effect.ts';
import type { Change, Start, WorkEvent } from '../core/work.ts';
import { changesOf, markLaterEdits } from '../evidence/acts.ts';
import { callKeys, recordWork } from '../evidence/journal.ts';
import { ledgerFiles } from '../evidence/ledger.ts';
import { loadRunners, type Runners } from '../evidence/shell/read.ts';
import { workspaceOf } from '../evidence/workspace.ts';
import { readToolActions } from '../transcript/tool-calls.ts';
import { type HookInvocation, inspectSession, recordLedgerWriter, swapShellDirectory, withSession } from './session.ts';

/** Allows for the time between a tool's end and the start of its hook. */
const MAX_HOOK_DELAY_MS = 1000;
const USUAL_HOOK_DELAY_MS = 100;
const CHANGES_DIRECTORY = /\b(cd|pushd|popd)\b/;

function readActions({ host, hook }: HookInvocation): ToolEffect[] {
  const { name = hook.tool, text, isError, exit } = host.result(hook);
  const acts = readToolActions(host.agent, { name, input: hook.input, result: text, failed: isError });
  return acts.map((act) => (act.kind === 'shell' && exit ? { ...act, exit } : act));
}

function estimateStart({ fields: { duration_ms: duration } }: HookInput): Start {
  if (typeof duration !== 'number' || duration < 0) return {};
  const latest = Math.floor(performance.timeOrigin - duration);
  return { startedAt: latest - MAX_HOOK_DELAY_MS, ranFrom: latest - USUAL_HOOK_DELAY_MS };
}

function toWorkChanges(runners: Runners, acts: ToolEffect[], directory: string): Change[] {
  const site = { root: workspaceOf(directory).root, directory };
  return acts.flatMap((act) => {
    // No hook hears how a background run ends. To report it here would shut out the proxy's later word.
    const isOver = act.kind === 'edit' || act.exit.kind !== 'running';
    return changesOf(runners, act, site).filter(({ type }) => isOver || type === 'mutation');
  });
}

function toWorkEvents(changes: Change[], hook: HookInput): WorkEvent[] {
  const { session, subagent, fields } = hook;
  const callId = toNonEmptyString(fields.tool_call_id) ?? toNonEmptyString(fields.tool_use_id);
  const start = estimateStart(hook);
  const at = Date.now();
  const counts = new Map<string, number>();
  return markLaterEdits(changes).map((change) => {
    const count = counts.get(change.type) ?? 0;
    counts.set(change.type, count + 1);
    const keys = callId ? callKeys(session, callId, `${change.type}${count}`) : undefined;
    const event = { ...change, at, by: session, subagent, keys };
    if (event.type !== 'evidence') return event;
    // `ranFrom` is an estimate. If the hook starts late, it lies after a write that followed a quick check.
    return { ...event, ...start, ...(event.writesAfter && { ranFrom: undefined }) };
  });
}

/** A command may only have read the ledger that it names, so the ledger must have changed as well. */
function findWrittenLedgers(acts: ToolEffect[], hook: HookInput): { path: string; modifiedAt: number }[] {
  const named = acts.flatMap((act) => (act.kind === 'edit' ? act.paths : act.command)).join('\n');
  if (!/ledger/i.test(named)) return [];
  const since = (estimateStart(hook).ranFrom ?? performance.timeOrigin) - 5 * MAX_HOOK_DELAY_MS;
  return ledgerFiles(hook.cwd)
    .map((path) => ({ path, modifiedAt: Math.floor(statSync(path).mtimeMs) }))
    .filter(({ path, modifiedAt }) => named.includes(basename(path)) && modifiedAt >= since);
}

export async function handle(occasion: HookInvocation): Promise<undefined> {
  const { host, hook, config } = occasion;
  const acts = readActions(occasion);
  const runners = await loadRunners(config.evidence.runners);
  const ledgers = findWrittenLedgers(acts, hook);
  const moved =
    host.followsCd && !hook.subagent && acts.some((act) => act.kind === 'shell' && CHANGES_DIRECTORY.test(act.command));
  const found = moved ? undefined : toWorkChanges(runners, acts, hook.cwd);
  if (found?.length === 0 && ledgers.length === 0) return;

  await withSession(occasion, async (session) => {
    const changes = found ?? toWorkChanges(runners, acts, await swapShellDirectory(session));
    for (const ledger of ledgers) await recordLedgerWriter(session, ledger);
    // Without ids in common, the only way not to count a call twice is to leave it to the proxy.
    const isProxys = host.sharedIds !== 'session and call' && config.evidence.enabled && session.requests.length > 0;
    if (isProxys) return;
    await recordWork(session.store, session.workspace, toWorkEvents(changes, hook));
    // The sooner the tree is read after a check, the less can happen to it in between.
    if (changes.some(({ type }) => type === 'evidence')) await inspectSession(session);
  });
}
