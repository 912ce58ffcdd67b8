// The text of a tool call in OpenAI's dialects, as its fragments come.
import { parseToolArguments, stringifyToolArguments } from '../core/reply.ts';
import type { JsonObject } from '../lib/json.ts';

/** Takes the next fragment of a call's JSON, and returns the text that the client can have now. */
export type FragmentReader = (fragment: string) => string;

export interface ArgumentsWriter {
  add: FragmentReader;
  /** The text that is still to be sent when the call ends. */
  end(): string;
}

/** An object is passed on as the model writes it. Anything else waits for the end. `input` is that of the block's start. */
export function createArgumentsWriter(input: JsonObject = {}): ArgumentsWriter {
  let held = '';
  let isPassing = false;
  return {
    add(fragment) {
      if (isPassing) return fragment;
      held += fragment;
      isPassing = /^\s*\{(?!"INVALID_JSON")/.test(held);
      return isPassing ? held : '';
    },
    end: () => (isPassing ? '' : stringifyToolArguments(held.trim() ? parseToolArguments(held) : (input ?? {}))),
  };
}

const INPUT_OPENING = /^\s*\{\s*"input"\s*:\s*"/;
/** An opening that has not come within this many characters is not going to. */
const MAX_OPENING_CHARS = 100;
/** Whole characters of a JSON string. The first half of a surrogate pair waits for the second. */
const STRING_CHARACTERS =
  /[^"\\\p{Cc}\p{Cs}]+|[\x7f-\x9f]|\\["\\/bfnrt]|\\u[dD][89abAB]\p{AHex}{2}\\u\p{AHex}{4}|\\u(?![dD][89abAB])\p{AHex}{4}/guy;

/** A freeform tool is offered to the model as a function with one string, `input`. This reads that string. */
export function createFreeformReader(): FragmentReader {
  let unread = '';
  let isInString = false;
  return (fragment) => {
    unread += fragment;
    if (!isInString) {
      const opening = INPUT_OPENING.exec(unread.slice(0, MAX_OPENING_CHARS));
      if (!opening) return '';
      isInString = true;
      unread = unread.slice(opening[0].length);
    }
    const escaped = unread.match(STRING_CHARACTERS)?.join('') ?? '';
    unread = unread.slice(escaped.length);
    return JSON.parse(`"${escaped}"`);
  };
}

export function toFreeformText(input: JsonObject): string {
  return typeof input.input === 'string' ? input.input : stringifyToolArguments(input);
}

/** Passes on the raw text of a freeform call. `input` is that of the block's start. */
export function createFreeformWriter(input: JsonObject = {}): ArgumentsWriter {
  const read = createFreeformReader();
  let json = '';
  let sent = 0;
  return {
    add(fragment) {
      json += fragment;
      const text = read(fragment);
      sent += text.length;
      return text;
    },
    end: () => toFreeformText(json.trim() ? parseToolArguments(json) : input).slice(sent),
  };
}
