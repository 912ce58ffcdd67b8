// Reads the state of a thread from Claude Code. Of its history, only what the helper lacks is passed on.
import type { Block, Message } from '../../../core/hub.ts';
import type { UsageWindow } from '../../../core/usage-window.ts';
import type { ThreadUpdate } from '../../shared/helper-protocol.ts';
import type { HelperProcess } from './helper-process.ts';
import type { Host, StepEvent } from './host.ts';
import { hasNamedModel } from './named-models.ts';

const WINDOW_NAMES: Record<string, UsageWindow['name']> = { five_hour: 'five-hour', seven_day: 'weekly' };
const SIGNATURE_CHARS = 200;

/** Cheap to compute for a whole history, and different for any message that Claude Code has replaced or added to. */
function sign(content: string | Block[] | undefined): string {
  if (typeof content === 'string') return `${content.length}:${content.slice(0, SIGNATURE_CHARS)}`;
  const signBlock = (block: Block) => {
    if (block.type === 'text') return sign(block.text);
    if (block.type === 'tool_result') return `${block.tool_use_id}:${sign(block.content)}`;
    return block.type === 'tool_use' ? block.id : block.type;
  };
  return (content ?? []).map(signBlock).join();
}

/** Routing counts an image as the same number of tokens whatever its bytes. */
function withoutImageData<Content extends string | Block[] | undefined>(content: Content): Content {
  if (!Array.isArray(content)) return content;
  return content.map((block: Block) => {
    if (block.type === 'tool_result') return { ...block, content: withoutImageData(block.content) };
    return block.type === 'image' ? { ...block, source: { ...block.source, data: '' } } : block;
  }) as Content;
}

export async function readWindows($: Host): Promise<UsageWindow[]> {
  const { rateLimits } = await $.session.usage();
  return rateLimits.flatMap(({ kind, percentUsed, resetsAt }) => {
    const name = WINDOW_NAMES[kind];
    return name ? [{ name, percentUsed, resetsAt: Date.parse(resetsAt ?? '') || undefined }] : [];
  });
}

/** Reading it takes milliseconds, so it is kept until the next message or change of model. */
let modelChoice: Promise<unknown> | undefined;

export function forgetModelChoice(): void {
  modelChoice = undefined;
}

/** A step names another model than the session's after Claude Code's own fallback, and for a skill or a subagent. */
async function readModel(
  $: Host,
  agentId?: string,
  step?: StepEvent,
): Promise<Pick<ThreadUpdate, 'model' | 'pickedBy'>> {
  modelChoice ??= $.config.list().then((rows) => rows.find(({ key }) => key === 'model')?.value ?? 'default');
  const [sessionModel, choice] = await Promise.all([$.session.model(), modelChoice]);
  const model = step?.model ?? (agentId ? undefined : sessionModel);
  if (!/^default\b/i.test(String(choice))) return { model, pickedBy: 'person' };
  const isNamed = model && (model !== sessionModel || (await hasNamedModel($, agentId)));
  return { model, pickedBy: isNamed ? 'agent' : undefined };
}

/** Undefined for a thread whose history Claude Code does not show. */
export async function readThread(
  $: Host,
  { threads }: HelperProcess,
  subagent?: string,
  step?: StepEvent,
): Promise<ThreadUpdate | undefined> {
  const [session, directory, messages, windows, model] = await Promise.all([
    $.session.id(),
    $.session.root(),
    $.session.messages({ as: 'api', agentId: subagent }),
    // They change only with a reply, and the report of each reply has them.
    threads.size === 0 ? readWindows($) : [],
    readModel($, subagent, step),
  ]);
  if (!Array.isArray(messages)) return undefined;
  const thread = `${session} ${subagent}`;
  const signatures = messages.map(({ role, content }) => role + sign(content));
  const known = threads.get(thread) ?? [];
  threads.set(thread, signatures);
  const changed = signatures.findIndex((signature, index) => signature !== known[index]);
  const kept = changed < 0 ? signatures.length : changed;
  const added = messages
    .slice(kept)
    .map(({ role, content }): Message => ({ role, content: withoutImageData(content) }));
  const effort = typeof step?.effort === 'string' ? step.effort : undefined;
  const headers = { 'x-claude-code-session-id': session, ...(subagent && { 'x-claude-code-agent-id': subagent }) };
  const system = `Working directory: ${directory}`;
  return { thread, isSubagent: subagent !== undefined, headers, system, kept, added, windows, effort, ...model };
}

/** The text goes out with the thread's next request. One that is already being sent does not get it. */
export async function addText($: Host, agentId: string | undefined, text: string | undefined): Promise<void> {
  if (!text) return;
  // In this element it is known, to the model and to the helper, as not being the person's words.
  const content = [{ type: 'text' as const, text: `<system-reminder>\n${text}\n</system-reminder>` }];
  await $.session.append({ agentId, message: { type: 'user', content } });
}
