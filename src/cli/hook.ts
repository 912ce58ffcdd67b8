// Runs on every tool use, so bin/tiergate.js comes straight here, and the rest is imported only when it is needed.
import { fstatSync, readSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { parseArgs } from 'node:util';
import { findHost, HOOK_HOST_IDS } from '../agents/index.ts';
import { parseHookInput } from '../agents/shared/hooks.ts';
import { HOOK_EVENTS } from '../hooks/events.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import { type JsonObject, parseObject } from '../lib/json.ts';
import { toPrintable } from './output.ts';

const MAX_INPUT_BYTES = 64 * 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;

function ignore(): void {}

/**
 * Ignores a closed pipe. Call it only on a stream that will be written: Node sets one up on first use, which takes
 * time.
 */
function ignoreErrors(stream: NodeJS.WriteStream): NodeJS.WriteStream {
  return stream.off('error', ignore).on('error', ignore);
}

function say(message: string): void {
  ignoreErrors(process.stderr).write(`tiergate: ${toPrintable(message)}\n`);
}

async function* readInputChunks(): AsyncGenerator<Buffer> {
  try {
    if (fstatSync(0).isCharacterDevice()) return;
    const room = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let size = readSync(0, room); size > 0; size = readSync(0, room)) yield Buffer.from(room.subarray(0, size));
  } catch {
    // Input that cannot be read synchronously is read as a stream, which is slower to start.
    yield* process.stdin;
  }
}

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of readInputChunks()) {
    size += chunk.length;
    if (size > MAX_INPUT_BYTES) throw new UsageError('the input is larger than 64 MiB.');
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

async function loadSettings(file: string | undefined) {
  return (await import('../config/work-config.ts')).loadWorkConfig(process.env, file);
}

/** What to tell the agent, if anything. `file` is the settings file. */
export async function answerAgent(
  eventName: string,
  agentId: string,
  input: string,
  file?: string,
): Promise<JsonObject | undefined> {
  const event = HOOK_EVENTS.find(({ names }) => names.includes(eventName));
  const known = [...HOOK_EVENTS.map(({ names }) => names[0]), 'pre-push'].join(', ');
  if (!event) throw new UsageError(`"${eventName}" is not an event of a hook. Use one of ${known}.`);
  const agent = findHost(agentId);
  if (!agent?.loadHooks) {
    throw new UsageError(`--host ${agentId} has no ${eventName}. Use one of ${HOOK_HOST_IDS.join(', ')}.`);
  }

  const given = parseObject(input);
  if (!given) throw new UsageError("the input is not a JSON object. A hook reads its agent's JSON on standard input.");
  const adapter = await agent.loadHooks();
  const fields = adapter.toCommonFields ? await adapter.toCommonFields(given) : given;
  if (!fields) return undefined;
  const hook = parseHookInput(fields, event.isToolEvent);
  if (!isAbsolute(hook.cwd)) throw new UsageError("the input's cwd is not an absolute path. Give the whole path.");
  if (!event.isRelevant(hook, adapter)) return undefined;
  const [{ handle }, config] = await Promise.all([event.load(), loadSettings(file)]);
  const decision = await handle({ agent, adapter, hook, config });
  return decision && adapter.render(decision, hook);
}

/** Never returns 2, not even for wrong usage: to most agents that code means "block the action". */
export async function hook(args: string[]): Promise<number> {
  try {
    const options = { host: { type: 'string', default: 'claude' }, config: { type: 'string' } } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const [event = ''] = positionals;
    const input = await readInput();
    if (event === 'pre-push') {
      // The checks print there.
      ignoreErrors(process.stderr);
      await (await import('../hooks/pre-push.ts')).guardPush(input, await loadSettings(values.config), say);
    } else {
      const answer = await answerAgent(event, values.host, input, values.config);
      if (answer) ignoreErrors(process.stdout).write(`${JSON.stringify(answer)}\n`);
    }
    return 0;
  } catch (error) {
    say(getErrorMessage(error));
    say(
      args.includes('pre-push')
        ? 'the push is refused. git push --no-verify skips this gate.'
        : 'the hook did nothing, and the action goes on.',
    );
    return 1;
  }
}
