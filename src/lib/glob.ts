/** A pattern for a whole name in any letter case, where `*` stands for any text and `?` for one character. */
export function globToRegExp(glob: string): RegExp {
  const [first, ...rest] = glob
    .split('*')
    .map((part) => part.replace(/[\\^$.+()[\]{}|]/g, '\\$&').replaceAll('?', '.'));
  const last = rest.pop();
  // A lookahead never gives back what it matched, so a client's long name cannot make the stars backtrack.
  const middle = rest.map((part, index) => `(?=(.*?${part}))(?:\\${index + 1})`).join('');
  return new RegExp(`^${first}${middle}${last === undefined ? '' : `.*${last}`}$`, 'is');
}
