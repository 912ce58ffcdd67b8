// A provider with no reasoning parser leaves the model's reasoning at the head of its text, between tags.
export const THINK_OPEN = '<think>';
export const THINK_CLOSE = '</think>';

export interface SplitReasoning {
  thinking: string;
  text: string;
}

/**
 * Returns a parser that takes the text piece by piece. It buffers a possible partial tag until the next or the `last`
 * piece.
 */
export function createThinkTagParser(): (piece: string, last?: boolean) => SplitReasoning {
  let stage: 'opening' | 'thinking' | 'gap' | 'text' = 'opening';
  let blank = '';
  let pending = '';

  return (piece, last = false) => {
    let rest = pending + piece;
    let thinking = '';
    pending = '';
    if (stage === 'opening') {
      const head = rest.trimStart();
      if (head.startsWith(THINK_OPEN)) [stage, rest] = ['thinking', head.slice(THINK_OPEN.length)];
      else if (last || !THINK_OPEN.startsWith(head)) [stage, rest] = ['text', blank + rest];
      else [blank, pending] = [blank + rest.slice(0, rest.length - head.length), head];
    }
    if (stage === 'thinking') {
      const end = rest.indexOf(THINK_CLOSE);
      const tag = rest.lastIndexOf('<');
      if (end === -1 && !last && tag !== -1 && THINK_CLOSE.startsWith(rest.slice(tag))) pending = rest.slice(tag);
      thinking = rest.slice(0, end === -1 ? rest.length - pending.length : end);
      if (end !== -1) [stage, rest] = ['gap', rest.slice(end + THINK_CLOSE.length)];
    }
    if (stage === 'gap') {
      rest = rest.trimStart();
      if (rest) stage = 'text';
    }
    return { thinking, text: stage === 'text' ? rest : '' };
  };
}
