// How an agent's recent tool calls ended. Most protocols have no error flag, so a failure is also read from the result.
import { identifyAgent } from '../agents/index.ts';
import { PATCH_REJECTED } from '../agents/shared/patch.ts';
import type { AgentToolSpec, CompletedToolCall, ToolReport } from '../agents/shared/tools.ts';
import type { Message, RequestHeaders } from '../core/hub.ts';
import type { WorkChange } from '../core/work.ts';
import { writeJson } from '../lib/exact-json.ts';
import { digest } from '../lib/hash.ts';
import { isObject } from '../lib/json.ts';
import type { ToolExchange, ToolRound } from '../transcript/rounds.ts';
import { readStatusLine, readToolReports, selectToolSpecs, toCompletedCall } from '../transcript/tool-calls.ts';
import { readHumanText } from '../transcript/turn.ts';
import { readChanges } from './acts.ts';
import type { Runners } from './shell/read.ts';
import { readSteps } from './shell/steps.ts';

export interface CallHistory {
  messages: Message[];
  headers: RequestHeaders;
  runners: Runners;
}

export interface PastCall extends CompletedToolCall {
  /** `stopped` is a call that was denied or interrupted, and `waited` one that waits for something else to finish. */
  outcome: 'succeeded' | 'failed' | 'stopped' | 'waited';
  /** The shell commands that it ran, and their output without the agent's framing. */
  command?: string;
  output: string;
  editedFiles: string[];
  /** After it, the same call as before may well end differently. */
  mayHaveChanged: boolean;
}

/** Parameters that a model words anew for the same call. */
const INCIDENTAL_PARAMETERS = ['description', 'justification', 'explanation'];
const DENIED =
  /\b(?:user|person|operator) (?:has )?(?:denied|rejected|declined|cancell?ed|refused|interrupted|did not|doesn't want)|\b(?:denied|rejected|declined|cancell?ed|aborted|blocked) by\b|\b(?:requires?|needs?) (?:\w+ )?(?:approval|permission)|haven't granted/i;
/** Of the calls that never ran, these are the model's own mistake. The others were denied. */
const MALFORMED = /invalid|validation|failed to parse|unsupported|not found|does not exist|^params\b/i;
const FAILURE_STATUS =
  /^(?:<tool_use_error>|\w*error\b(?![ -]\w+ *$)|(?:script |command )?failed\b|could not\b|cannot\b|unable to\b|fatal:|traceback \(|npm err|E[A-Z]{4,}:|file not found|exit (?:code|status):? [1-9]|\{ ?"error": ?["{]|[\w/.-]{1,40}: .{0,200}(?:not found|no such file or directory|permission denied)$)/i;
const WAITING_TOOL = /(?:^|_)(?:wait|sleep|poll|monitor|status)|(?:Task|Bash)Output|write_stdin/i;
const WAITING_COMMAND =
  /(?:^|[;&|(\n] ?|\bdo )(?:sleep|start-sleep|wait|wait-on|watch|until|pg_isready|ping|nc -\w*z)\b|\bgh (?:pr checks|run (?:view|watch|list))|\bkubectl (?:wait|rollout status)|\b(?:curl|wget)\b[^\n|;]{0,200}\/(?:health|ready|status|ping)/i;
const EDITING_TOOL = /^(?!todo).*(?:edit|write|patch|replace|insert|create_file|delete|move)/i;
const LOOKING_COMMAND = /^(?:cd|ls|pwd|wc|date|which|test|true|git (?:status|diff|log|show|grep|blame))(?: |$)/;

export function listSignificantInput(input: unknown): [string, unknown][] {
  return Object.entries(isObject(input) ? input : {})
    .filter(([name]) => !INCIDENTAL_PARAMETERS.includes(name))
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** The same for calls of one tool with one input. */
export function hashCall({ name, input }: { name: string; input: unknown }): string {
  return digest(name, writeJson(listSignificantInput(input)));
}

export function hasHumanInput(messages: Message[], { from, to }: ToolRound): boolean {
  return messages.slice(from, to).some((message) => readHumanText(message));
}

/** Any other command may install, start or set up what a failing call lacked. */
function isReadOnly(runners: Runners, command: string): boolean {
  const steps = readSteps(runners, command, undefined);
  return (
    steps?.every(({ words }) => {
      const [name = ''] = words;
      return LOOKING_COMMAND.test(words.join(' ')) || (name !== 'git' && runners.plain.includes(name));
    }) ?? false
  );
}

function readOutcome(
  call: CompletedToolCall,
  specs: AgentToolSpec[],
  reports: ToolReport[],
  changes: WorkChange[],
): PastCall['outcome'] {
  const status = readStatusLine(call);
  const matches = (pattern: 'neverRan' | 'rejected') => specs.some((spec) => spec[pattern]?.test(status));
  if (DENIED.test(status)) return 'stopped';
  if (matches('neverRan')) return MALFORMED.test(status) ? 'failed' : 'stopped';

  const commands = reports.filter((report) => report.kind === 'shell');
  const isWaiting =
    WAITING_TOOL.test(call.name) ||
    reports.some(({ kind }) => kind === 'update') ||
    commands.some(({ command, exit }) => exit.kind === 'running' || WAITING_COMMAND.test(command));
  if (isWaiting) return 'waited';
  if (commands.some(({ exit }) => exit.kind === 'interrupted')) return 'stopped';

  const codes = commands.flatMap(({ exit }) => (exit.kind === 'code' ? exit.code : []));
  const hasFailedCheck = changes.some((change) => change.type === 'evidence' && change.result === 'fail');
  if (call.failed || hasFailedCheck || codes.some((code) => code !== 0)) return 'failed';
  const saysFailed = FAILURE_STATUS.test(status) || PATCH_REJECTED.test(status) || matches('rejected');
  return codes.length === 0 && saysFailed ? 'failed' : 'succeeded';
}

export function readPastCall({ headers, runners }: CallHistory, { use, result }: ToolExchange): PastCall {
  const specs = selectToolSpecs(identifyAgent(headers));
  const call = toCompletedCall(use, result);
  const reports = readToolReports(call, specs);
  // No workspace is given, because an edit of any file can change how a call ends.
  const changes = reports.flatMap((report) => (report.kind === 'update' ? [] : readChanges(runners, report, {})));
  const outcome = readOutcome(call, specs, reports, changes);
  const commands = reports.filter((report) => report.kind === 'shell');
  const edits = changes.filter((change) => change.type === 'mutation');
  const mayWrite = EDITING_TOOL.test(call.name) || commands.some(({ command }) => !isReadOnly(runners, command));
  return {
    ...call,
    outcome,
    command: commands.map(({ command }) => command).join('; ') || undefined,
    output: commands.map(({ output }) => output).join('\n') || call.result,
    editedFiles: edits.flatMap(({ files }) => files),
    mayHaveChanged: edits.length > 0 || outcome === 'waited' || (outcome === 'succeeded' && mayWrite),
  };
}
