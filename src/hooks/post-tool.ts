// After a tool call: records the edits and checks that it made.
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import type { HookInput } from '../agents/shared/hooks.ts';
import { toNonEmptyString } from '../agents/shared/traffic.ts';
import type { ToolEffect } from '../core/tool-effect.ts';
import type { CheckStart, WorkChange, WorkEvent } from '../core/work.ts';
import { markLaterEdits, readChanges } from '../evidence/acts.ts';
import { callKeys, recordWork } from '../evidence/journal.ts';
import { listLedgerFiles } from '../evidence/ledger.ts';
import { loadRunners, type Runners } from '../evidence/shell/read.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { readToolEffects } from '../transcript/tool-calls.ts';
import { type HookInvocation, inspectSession, recordLedgerWriter, swapShellDirectory, withSession } from './session.ts';

/** The time between a tool's end and the start of its hook. */
const MAX_HOOK_DELAY_MS = 1000;
const USUAL_HOOK_DELAY_MS = 100;
const CHANGES_DIRECTORY = /\b(cd|pushd|popd)\b/;

function readEffects({ agent, adapter, hook }: HookInvocation): ToolEffect[] {
  const { name = hook.tool, text, isError, exit } = adapter.readResult(hook);
  const effects = readToolEffects(agent.name, { name, input: hook.input, result: text, failed: isError });
  return effects.map((effect) => (effect.kind === 'shell' && exit ? { ...effect, exit } : effect));
}

function estimateStart({ fields: { duration_ms: duration } }: HookInput): CheckStart {
  if (typeof duration !== 'number' || duration < 0) return {};
  const latest = Math.floor(performance.timeOrigin - duration);
  return { startedAt: latest - MAX_HOOK_DELAY_MS, ranFrom: latest - USUAL_HOOK_DELAY_MS };
}

function toWorkChanges(runners: Runners, effects: ToolEffect[], directory: string): WorkChange[] {
  const site = { root: resolveWorkspace(directory).root, directory };
  return effects.flatMap((effect) => {
    // No hook is called when a background command ends. Recording it now would make the proxy's later report of its
    // result look like a duplicate.
    const isOver = effect.kind === 'edit' || effect.exit.kind !== 'running';
    return readChanges(runners, effect, site).filter(({ type }) => isOver || type === 'mutation');
  });
}

function toWorkEvents(changes: WorkChange[], hook: HookInput): WorkEvent[] {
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
function findWrittenLedgers(effects: ToolEffect[], hook: HookInput): { path: string; modifiedAt: number }[] {
  const named = effects.flatMap((effect) => (effect.kind === 'edit' ? effect.paths : effect.command)).join('\n');
  if (!/ledger/i.test(named)) return [];
  const since = (estimateStart(hook).ranFrom ?? performance.timeOrigin) - 5 * MAX_HOOK_DELAY_MS;
  return listLedgerFiles(hook.cwd)
    .map((path) => ({ path, modifiedAt: Math.floor(statSync(path).mtimeMs) }))
    .filter(({ path, modifiedAt }) => named.includes(basename(path)) && modifiedAt >= since);
}

export async function handle(invocation: HookInvocation): Promise<undefined> {
  const { adapter, hook, config } = invocation;
  const effects = readEffects(invocation);
  const runners = await loadRunners(config.evidence.runners);
  const ledgers = findWrittenLedgers(effects, hook);
  const changedDirectory =
    adapter.keepsDirectory &&
    !hook.subagent &&
    effects.some((effect) => effect.kind === 'shell' && CHANGES_DIRECTORY.test(effect.command));
  const found = changedDirectory ? undefined : toWorkChanges(runners, effects, hook.cwd);
  if (found?.length === 0 && ledgers.length === 0) return;

  await withSession(invocation, async (session) => {
    const changes = found ?? toWorkChanges(runners, effects, await swapShellDirectory(session));
    for (const ledger of ledgers) await recordLedgerWriter(session, ledger);
    // Duplicates are found by call id. If hooks and requests share none, only the proxy may record the call.
    const isRecordedByProxy =
      adapter.sharedIds !== 'session and call' && config.evidence.enabled && session.requests.length > 0;
    if (isRecordedByProxy) return;
    await recordWork(session.store, session.workspace, toWorkEvents(changes, hook));
    // The sooner the tree is read after a check, the less can happen to it in between.
    if (changes.some(({ type }) => type === 'evidence')) await inspectSession(session);
  });
}
