// Where contracts go. What was once sent never changes: Claude binds each thinking block to everything before it, and
// any change also throws the cache away. So text is only ever added at the end, and is put back ever after.

import { type HubRequest, type Message, type TextBlock, toBlocks, toTextBlock } from '../src/core/hub.ts';
import type { Prompt } from '../src/core/prompt.ts';
import { memoize } from '../src/lib/memoize.ts';
import { compileContract, compileNote } from './contract.ts';
import type { Skill, SkillLibrary } from './skills.ts';

/** Text that we added to a conversation. */
export interface Injection {
  /** The point of the history whose message it ends. Without one, it ends the system prompt. */
  at?: string;
  text: string;
  /** What it holds: the core, a skill's contract, a note on the work. With none, it stands in for a parameter. */
  core?: boolean;
  skill?: string;
  note?: boolean;
}

export interface InjectionRequest {
  /** Absent when this request is to get no contract. Without a skill, the core alone. */
  contract?: { skill?: Skill; note?: string; human: boolean };
  instructions?: string;
}

/** What this request adds to what the conversation has already. `at` is the point of its newest user message. */
export function planInjections(
  library: SkillLibrary,
  earlier: Injection[],
  { contract, instructions }: InjectionRequest,
  { at, opening }: { at: string; opening: boolean },
): Injection[] {
  const added: Injection[] = [];
  if (contract) {
    const core = !earlier.some((placement) => placement.core);
    const inForce = earlier.findLast((placement) => placement.skill)?.skill;
    const skill = contract.skill?.id === inForce ? undefined : contract.skill;
    const text = compileContract(library, { core, skill });
    // Only before the first answer can the system prompt still be changed for free.
    if (text) added.push({ at: opening && earlier.length === 0 ? undefined : at, text, core, skill: skill?.id });
    // Within a turn, the note is given once, beside the contract that the state called for.
    if (contract.note && (contract.human || skill)) added.push({ at, text: compileNote(contract.note), note: true });
  }
  if (instructions) added.push({ at, text: instructions });
  return added;
}

const withText = memoize(
  (message: Message, text: string): Message => ({
    ...message,
    content: [...toBlocks(message.content), toTextBlock(text)],
  }),
);

/** The request with its placements in. `indexOf` finds the message at a point. */
export function applyInjections(
  request: HubRequest,
  placements: Injection[],
  indexOf: ReadonlyMap<string, number>,
): Pick<Prompt, 'hub' | 'contracts'> {
  const hub = { ...request, messages: [...request.messages] };
  const inMessages = new Map<number, string>();
  let inSystem: string | undefined;
  for (const { at, text, core, skill, note } of placements) {
    const index = at === undefined ? -1 : (indexOf.get(at) ?? -1);
    const message = hub.messages[index];
    if (at === undefined) {
      hub.system = [...(toBlocks(hub.system) as TextBlock[]), toTextBlock(text)];
      inSystem = text;
    } else if (message) {
      hub.messages[index] = withText(message, text);
      if (core || skill || note) inMessages.set(index, [inMessages.get(index), text].filter(Boolean).join('\n\n'));
    }
  }
  const added = new Set(placements.map(({ text }) => text));
  return { hub, contracts: { system: inSystem, messages: inMessages, added } };
}
