// What the mock says. It depends only on the last cue in the prompt, so a client can know each answer beforehand.

/**
 * `step` takes a conversation's tag and a step's number. `slow` also takes the step's kind, and `keep-open` if the client
 * is to be told that it may keep its connection. The mock's handlers say what the others do.
 */
export type Cue =
  | 'text'
  | 'step'
  | 'slow'
  | 'burst'
  | 'paced'
  | 'held'
  | 'silent'
  | 'stall'
  | 'refuse'
  | 'refuse-late'
  | 'error-late'
  | 'cut'
  | 'status';

export interface Said {
  thinking?: { thinking: string; signature: string };
  /** One for each chunk of a stream. */
  words: string[];
  call?: { id: string; name: string; input: Record<string, string> };
}

export const CUE_START = '[[mock ';
export const LAST_WORD = 'finis';
export const SOURCE_FILES = 12;

export const cue = (name: Cue, ...details: (string | number)[]) => `${CUE_START}${[name, ...details].join(' ')}]]`;

const saying = (chunks: number): Said => ({
  words: [...Array.from({ length: chunks - 1 }, (_, index) => `word${index} `), LAST_WORD],
});
export const SHORT = saying(20);
export const LONG = saying(500);

/** An agent reads, searches, edits, tests, reads and looks at its diff, over and over. */
export function stepOf(workspace: string, tag: string, step: number): Required<Said> {
  const file_path = `${workspace}/src/part${Math.floor(step / 6) % SOURCE_FILES}.js`;
  const calls: [string, Record<string, string>][] = [
    ['Read', { file_path }],
    ['Grep', { pattern: `limit${step}`, path: workspace }],
    ['Edit', { file_path, old_string: `const limit = ${step};`, new_string: `const limit = ${step + 1}; // ${tag}` }],
    ['Bash', { command: 'npm test', description: 'Run the tests' }],
    ['Read', { file_path }],
    ['Bash', { command: 'git diff | head -80', description: 'Show the changes' }],
  ];
  const [name, input] = calls[step % calls.length] as (typeof calls)[number];
  return {
    thinking: {
      thinking: `The last result narrows it down, so ${name} comes next (${tag}, ${step}).`,
      signature: `${tag}${step}`.padEnd(320, 'Eq8CCkYIBxgCKkD'),
    },
    words: ['On to ', `step ${step} `, `of ${tag} — `, LAST_WORD],
    call: { id: `toolu_${tag}${String(step).padStart(16, '0')}`, name, input },
  };
}

/** In the order in which they follow each other: a person's message, and tool steps whose answers open with these. */
export const STEP_KINDS = ['message', 'call', 'text'] as const;
export type StepKind = (typeof STEP_KINDS)[number];

export function slowStepOf(workspace: string, tag: string, step: number, kind: StepKind): Said {
  const { words, call } = stepOf(workspace, tag, step);
  return { words: kind === 'call' ? [] : words, call: kind === 'text' ? undefined : call };
}

export function contentOf({ thinking, words, call }: Said): object[] {
  return [
    ...(thinking ? [{ type: 'thinking', ...thinking }] : []),
    ...(words.length > 0 ? [{ type: 'text', text: words.join('') }] : []),
    ...(call ? [{ type: 'tool_use', ...call }] : []),
  ];
}
