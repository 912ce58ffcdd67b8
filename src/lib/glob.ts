/** One pattern for all of these. Each is a whole name in any letter case, where `*` is any text and `?` one character. */
export function globsToRegExp(globs: string[]): RegExp {
  let groups = 0;
  const sources = globs.map((glob) => {
    const [first, ...rest] = glob
      .split('*')
      .map((part) => part.replace(/[\\^$.+()[\]{}|]/g, '\\$&').replaceAll('?', '.'));
    const last = rest.pop();
    // A lookahead never gives back what it matched, so a client's long name cannot make the stars backtrack.
    const middle = rest.map((part) => `(?=(.*?${part}))(?:\\${++groups})`).join('');
    return `${first}${middle}${last === undefined ? '' : `.*${last}`}`;
  });
  return new RegExp(`^(?:${sources.join('|')})$`, 'is');
}

export function globToRegExp(glob: string): RegExp {
  return globsToRegExp([glob]);
}
