// Tracks the working directory of an agent whose shell keeps it from one call to the next.
import { parse } from 'unbash';
import type { KnownClient } from '../agents/shared/traffic.ts';
import { type Block, joinTextBlocks, type Message, toBlocks } from '../core/hub.ts';
import { joinPaths } from '../core/workspace-paths.ts';
import { isObject } from '../lib/json.ts';
import { memoize } from '../lib/memoize.ts';
import { readAgentTexts, readRoundsBackwards, type ToolExchange, type ToolRound } from './rounds.ts';
import { toCompletedCall } from './tool-calls.ts';

/** The literal targets of a command line's `cd`s. A `cd` in a subshell or a pipe does not last, and is left out. */
function findCdTargets(line: string): string[] {
  try {
    return parse(line)
      .commands.flatMap(({ command, background }) => {
        if (background) return [];
        if (command.type !== 'AndOr') return [command];
        return command.commands.filter((_, index) => command.operators[index - 1] !== '||');
      })
      .flatMap((command) => {
        if (command.type !== 'Command' || command.name?.value !== 'cd') return [];
        const target = command.suffix.findLast((word) => word.type === 'Word')?.value;
        return target && !/^-|[$`*]/.test(target) ? [target] : [];
      });
  } catch {
    return [];
  }
}

function mayChangeDirectory(block: Block, agent: KnownClient): boolean {
  const { shell } = agent.traffic.tools;
  if (block.type !== 'tool_use' || !shell.tools.includes(block.name) || !isObject(block.input)) return false;
  return /\b(?:cd|pushd)\b/.test(String(block.input.command));
}

/** The shell keeps a directory only after a command that succeeded. */
function findDirectoryChanges({ use, result }: ToolExchange, agent: KnownClient): string[] {
  if (!mayChangeDirectory(use, agent) || result.is_error) return [];
  const { shell } = agent.traffic.tools;
  const call = toCompletedCall(use, result);
  const reset = shell.directoryReset?.exec(call.result)?.[1];
  if (reset) return [reset];
  return ['running', 'interrupted'].includes(shell.readOutcome(call)?.exit.kind ?? '')
    ? []
    : findCdTargets(String(call.input.command));
}

const hasDirectoryChange = memoize(({ content }: Message, agent: KnownClient) =>
  toBlocks(content).some((block) => mayChangeDirectory(block, agent)),
);

const readStatedDirectory = memoize(
  (message: Message, { traffic: { directoryPattern } }: KnownClient): string | undefined => {
    if (!directoryPattern.test(joinTextBlocks(message.content))) return undefined;
    return readAgentTexts(message)
      .flatMap((text) => directoryPattern.exec(text)?.[1]?.trim() ?? [])
      .at(-1);
  },
);

/**
 * Returns a function that gives the directory in which a call started: the last one that the agent stated, followed by
 * each `cd` since.
 */
export function trackShellDirectory(messages: Message[], agent: KnownClient) {
  const byCall = new Map<ToolExchange['use'], string | undefined>();
  const byRoundStart = new Map<number, string | undefined>();

  /** The rounds with a `cd`, newest first, back to a point at which the directory is known. */
  function lookBack(start: number): { directory?: string; rounds: ToolRound[] } {
    const rounds: ToolRound[] = [];
    let nextReply = start;
    for (let at = start - 1; at >= 0; at--) {
      const message = messages[at] as Message;
      if (message.role !== 'assistant') {
        const directory = readStatedDirectory(message, agent);
        if (directory) return { directory, rounds };
        continue;
      }
      if (hasDirectoryChange(message, agent)) {
        const [round] = readRoundsBackwards(messages, nextReply);
        if (round) rounds.push(round);
        at = round?.start ?? at;
      }
      if (byRoundStart.has(at)) return { directory: byRoundStart.get(at), rounds };
      if (messages[at - 1]?.role !== 'assistant') nextReply = at;
    }
    return { rounds };
  }

  return (round: ToolRound, call: ToolExchange): string | undefined => {
    if (byCall.has(call.use)) return byCall.get(call.use);
    let { directory, rounds } = lookBack(round.start);
    for (const { start, calls } of [...rounds.reverse(), round]) {
      byRoundStart.set(start, directory);
      for (const exchange of calls) {
        byCall.set(exchange.use, directory);
        for (const target of findDirectoryChanges(exchange, agent)) directory = joinPaths(directory, target);
      }
    }
    return byCall.get(call.use);
  };
}
