// How edits, and readings of the working tree, change the work state.
import type { RecordedCheck, WorkEvent, WorkState } from '../core/work.ts';
import { currentPhase, ON_DISK } from './state.ts';

export const MAX_EDITS = 50;
const MAX_FILES = 20;

export type WorkEventOfType<Type> = Extract<WorkEvent, { type: Type }>;

export function mutate(
  state: WorkState,
  { files, note, inferred, at, by, subagent }: WorkEventOfType<'mutation'>,
): WorkState {
  const generation = state.mutationGeneration + 1;
  const edit = { generation, at, files: files.slice(0, MAX_FILES), note, inferred, by, subagent };
  return {
    ...state,
    phase: currentPhase(state, at) === 'recovering' ? 'recovering' : 'executing',
    substantial: true,
    mutationGeneration: generation,
    edits: [...state.edits, edit].slice(-MAX_EDITS),
  };
}

/** A check gets its fingerprint. A pass that gets none is void, and the failures that it lifted return. */
function settleCheck(state: WorkState, content: WorkEventOfType<'tree'>['checks'][number]): WorkState {
  const check = state.checks.find(({ name, at }) => name === content.name && at === content.at);
  if (!check?.pending) return state;
  const replace = (...found: RecordedCheck[]) => state.checks.flatMap((other) => (other === check ? found : other));
  if ('fingerprint' in content) {
    const { fingerprint } = content;
    const lifted = check.lifted?.filter((failure) => failure.fingerprint && failure.fingerprint !== fingerprint);
    return { ...state, checks: replace({ ...check, fingerprint, pending: undefined, lifted }) };
  }
  if (check.result !== 'pass') return { ...state, checks: replace({ ...check, pending: undefined }) };

  const detail = `${content.changedFile} may have changed while it ran`;
  const unknown: RecordedCheck = {
    ...check,
    result: 'unknown',
    detail,
    proves: undefined,
    pending: undefined,
    lifted: undefined,
  };
  const checks = restoreFailures(replace(unknown), check.lifted ?? []);
  const proven = checks.flatMap(({ proves, generation }) => (proves ? generation : []));
  const verifiedGeneration = Math.max(
    ...proven,
    check.pending.verifiedBefore < check.generation ? check.pending.verifiedBefore : -1,
  );
  return { ...state, checks, verifiedGeneration };
}

function restoreFailures(checks: RecordedCheck[], restored: RecordedCheck[]): RecordedCheck[] {
  return [...checks.filter(({ name }) => !restored.some((failure) => failure.name === name)), ...restored];
}

/** Content that differs from the last reading is an edit, unless the edits that were reported account for it. */
function addEditOnDisk(state: WorkState, { tree, files, at, by, subagent }: WorkEventOfType<'tree'>): WorkState {
  if (!state.tree || state.tree.fingerprint === tree.fingerprint) return state;
  const { readAt } = state.tree;
  const reported = state.edits.filter(
    (edit) => edit.note !== ON_DISK && (edit.at >= readAt || edit.generation > state.verifiedGeneration),
  );
  const isUnnamed = reported.some((edit) => edit.files.length === 0);
  const unreported = isUnnamed ? [] : files.filter((file) => !reported.some((edit) => edit.files.includes(file)));
  const current = state.checks.filter(({ generation }) => generation === state.mutationGeneration);
  const outdates = current.some(({ fingerprint }) => fingerprint && fingerprint !== tree.fingerprint);
  if (!outdates && reported.length > 0 && unreported.length === 0) return state;

  // A person who saves again and again makes one edit, which leaves room in the list for the agent's.
  const last = state.edits.at(-1);
  if (
    last?.note === ON_DISK &&
    last.by === by &&
    current.length === 0 &&
    state.approval?.generation !== last.generation
  ) {
    const merged = { ...last, at, files: [...new Set([...unreported, ...last.files])].slice(0, MAX_FILES) };
    return { ...state, edits: state.edits.with(-1, merged) };
  }
  const named = unreported.length > 0 ? unreported : files;
  return mutate(state, { type: 'mutation', files: named, note: ON_DISK, inferred: true, at, by, subagent });
}

/** A result on this very content is current, whatever edits have been inferred since. */
function renewResults(state: WorkState, fingerprint: string): WorkState {
  const { mutationGeneration, edits } = state;
  const certain = edits.findLast(({ inferred }) => !inferred)?.generation ?? (edits[0]?.generation ?? 0) - 1;
  const returned = state.checks.flatMap(
    (check) => check.lifted?.filter((failure) => failure.fingerprint === fingerprint) ?? [],
  );
  const checks = restoreFailures(state.checks, returned).map((check) => {
    const lifted = check.lifted?.filter((failure) => !returned.includes(failure));
    const isCurrent = check.fingerprint === fingerprint && check.generation >= certain;
    return { ...check, lifted, generation: isCurrent ? mutationGeneration : check.generation };
  });
  const renewed = checks.filter(({ name, generation }) =>
    state.checks.some((old) => old.name === name && old.generation < generation),
  );
  return {
    ...state,
    checks,
    verifiedGeneration: renewed.some(({ proves }) => proves) ? mutationGeneration : state.verifiedGeneration,
    phase: renewed.length > 0 && state.phase === 'executing' ? 'verifying' : state.phase,
  };
}

export function applyTree(before: WorkState, event: WorkEventOfType<'tree'>): WorkState {
  const { tree, coverage } = event;
  const state = renewResults(addEditOnDisk(event.checks.reduce(settleCheck, before), event), tree.fingerprint);
  return { ...state, tree, coverage: coverage && { ...coverage, generation: state.mutationGeneration } };
}
