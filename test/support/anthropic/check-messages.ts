import { ensure, firstRepeat } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { checkBlocks } from './check-blocks.ts';
import { checkHostedCalls, isHostedBlock } from './check-hosted.ts';
import { checkMessageEffort, isFreeStanding } from './effort.ts';
import { blocksOf, checkEffort, checkOneOf, checkShape, type Incoming, messageBlocks, withBeta } from './fields.ts';
import { thinkingIsOn } from './models.ts';

/** Neighbouring messages of one role, which the API merges. */
interface Turn {
  role: string;
  path: string;
  blocks: Json[];
}

export function checkMessages(request: Incoming): void {
  const { body, model } = request;
  ensure(body.messages.length > 0, 'messages: at least one message is required');
  ensure(body.messages.length <= 100_000, 'messages: at most 100000 messages are allowed');
  const turns: Turn[] = [];
  body.messages.forEach((message: Json, index: number) => {
    const path = `messages.${index}`;
    checkMessage(message, path, index === body.messages.length - 1, request);
    if (isFreeStanding(body.messages, index)) return;
    if (turns.at(-1)?.role !== message.role) turns.push({ role: message.role, path, blocks: [] });
    turns.at(-1)?.blocks.push(...blocksOf(message.content));
  });
  const running = new Set<string>();
  turns.forEach((turn, index) => {
    const [before, after] = [turns[index - 1], turns[index + 1]];
    if (turn.role === 'system') checkSystemPlacement(turn, before, after);
    if (turn.role === 'user') checkResults(turn, before, running);
    if (turn.role === 'assistant' && !after) checkPrefill(turn, request);
    if (turn.role === 'assistant') checkCallsAnswered(turn, after);
  });

  checkHostedCalls(body);

  const blocks = messageBlocks(body);
  ensure(
    !blocks.some((block) => block.status === 'running') || body.tools?.some(({ type }: Json) => /^wait_/.test(type)),
    'messages: a running `tool_result` needs the wait tool in `tools`',
  );
  ensure(
    blocks.findLastIndex((block) => block.type === 'compaction' && block.signature) <= 0,
    'messages: a `compaction` block must be the first block of the first message',
  );
  const repeated = firstRepeat(valuesOf(blocks, 'tool_use', 'id'));
  ensure(!repeated, `messages: \`tool_use\` ids must be unique: ${repeated}`);
  const maxImages = model.context < 1_000_000 ? 100 : 600;
  ensure(valuesOf(blocks, 'image', 'source').length <= maxImages, `messages: too many images, over ${maxImages}`);
  ensure(
    !(body.output_config?.format && blocks.some((block) => block.citations?.enabled)),
    'output_config.format: Citations cannot be combined with an output format',
  );
}

function checkMessage(message: Json, path: string, last: boolean, request: Incoming): void {
  const { model, betas } = request;
  const system = message?.role === 'system';
  ensure(
    !system || model.systemRole,
    'messages: Unexpected role "system". The Messages API accepts a top-level `system` parameter, not "system" as an input message role.',
  );
  checkShape(message, path, {
    role: 'string',
    content: system ? 'string|array?' : 'string|array',
    ...(system && {
      ...withBeta(betas, ['mid-conversation-output-config', 'per-turn-control'], { output_config: 'object?' }),
      ...withBeta(betas, ['mid-conversation-system-clear-at'], { clear_at: 'string?' }),
    }),
  });
  checkOneOf(message.role, `${path}.role`, ['user', 'assistant', 'system']);
  checkShape(message.output_config ?? {}, `${path}.output_config`, { effort: 'string|null?' });
  checkEffort(message.output_config?.effort, `${path}.output_config.effort`, model);
  checkMessageEffort(message, path, request);
  ensure(
    message.content?.length > 0 || message.output_config || (last && message.role === 'assistant'),
    `${path}: all messages must have non-empty content except for the optional final assistant message`,
  );
  checkBlocks(blocksOf(message.content), `${path}.content`, message.role, request);
  ensure(
    message.clear_at !== 'next_user_message' || !blocksOf(message.content).some((block) => block.cache_control),
    `${path}: a message with \`clear_at\` cannot carry \`cache_control\``,
  );
}

function valuesOf(blocks: Json[] = [], type: string, field: string): string[] {
  return blocks.filter((block) => block.type === type).map((block) => block[field]);
}

function checkSystemPlacement(turn: Turn, before?: Turn, after?: Turn): void {
  ensure(
    before?.role === 'user' || isHostedBlock(before?.blocks.at(-1)),
    `${turn.path}: role 'system' must follow a 'user' message, or an 'assistant' message that ends in a server tool`,
  );
  ensure(
    !after || after.role === 'assistant',
    `${turn.path}: role 'system' must precede an 'assistant' message or end the array`,
  );
}

/** `running` holds the async calls, which take further results until one ends them. */
function checkResults(turn: Turn, before: Turn | undefined, running: Set<string>): void {
  const calls = valuesOf(before?.blocks, 'tool_use', 'id');
  const results = valuesOf(turn.blocks, 'tool_result', 'tool_use_id');
  const orphans = results.filter((id) => !calls.includes(id) && !running.has(id));
  ensure(
    orphans.length === 0,
    `${turn.path}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${orphans.join(', ')}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
  );
  const repeated = firstRepeat(results);
  ensure(
    !repeated,
    `${turn.path}: each tool_use must have a single result. Found multiple \`tool_result\` blocks with id: ${repeated}`,
  );
  turn.blocks.forEach(({ type, tool_use_id: id, status }, index) => {
    if (type !== 'tool_result') return;
    ensure(!running.delete(id) || index < results.length, `${turn.path}: \`tool_result\` blocks must come first`);
    if (status === 'running') running.add(id);
  });
}

function checkCallsAnswered(turn: Turn, after?: Turn): void {
  const following = after?.blocks ?? [];
  const firstOther = following.findIndex((block) => block.type !== 'tool_result');
  const answered = valuesOf(firstOther < 0 ? following : following.slice(0, firstOther), 'tool_result', 'tool_use_id');
  const open = valuesOf(turn.blocks, 'tool_use', 'id').filter((id) => !answered.includes(id));
  ensure(
    open.length === 0,
    `${turn.path}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open.join(', ')}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
  );
}

function checkPrefill(turn: Turn, { body, model }: Incoming): void {
  const last = turn.blocks.at(-1);
  const resumesPausedTurn = isHostedBlock(last) || last?.type === 'compaction';
  if (resumesPausedTurn || body.compaction) return;
  ensure(
    model.classic && !thinkingIsOn(body, model),
    'This model does not support assistant message prefill. The conversation must end with a user message.',
  );
  ensure(last?.text === last?.text?.trimEnd(), 'messages: final assistant content cannot end with trailing whitespace');
}
