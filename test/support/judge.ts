// A stand-in for the model behind the judge. It knows the judge's calls by their shape, as a provider sees them.
import type { Json, Reply, Respond } from './simulator-types.ts';

/** The whole of a judge's question. Undefined for any other call. */
export function readQuestion({ messages, tools }: Json): string | undefined {
  const { content } = messages.at(-1);
  const text = typeof content === 'string' ? content : content?.[0]?.text;
  return !tools && text?.endsWith('\n</message>') ? text : undefined;
}

/** The message that a judge's call asks about. */
export function readJudged(body: Json): string | undefined {
  return readQuestion(body)?.split('<message>\n').at(-1)?.slice(0, -'\n</message>'.length);
}

export const verdict = (intent: string, difficulty = 'normal'): Reply => ({
  text: JSON.stringify({ intent, difficulty }),
});

/** Answers the judge's calls with `judge`, and all others with `respond`. */
export function withJudge(judge: (message: string) => Reply, respond?: Respond): Respond {
  return (body, call) => {
    const message = readJudged(body);
    return message === undefined ? respond?.(body, call) : judge(message);
  };
}
