// `ship` runs as the user in a checkout of the worker's files, so it may run unattended only if it executes none of
// them.
import { basename, isAbsolute } from 'node:path';
import { forEachChild, parse, type SyntaxNode } from 'unbash';

/** These load no code from the folder that they run in. Build tools and deployment tools do. */
const SAFE_PROGRAMS = new Set(
  `git gh glab tea hub curl wget ssh scp rsync mail sendmail logger jq
  echo printf cat tee touch mkdir cp mv rm date sleep grep head tail cut tr wc
  test [ true false : exit set wait kill`.split(/\s+/),
);
const INTERPRETER = /^((ba|z|da)?sh|node|python[\d.]*|ruby|perl)$/;

const isFullPath = (word: string) => isAbsolute(word.replace(/^(~|\$HOME|\$\{HOME\})\//, '/'));

/**
 * The user is responsible for a script of their own that they name by its full path. An installed tool does not count
 * as one.
 */
function isOwnScript(word: string): boolean {
  return isFullPath(word) && !/^\/proc\/|(?<!^(~|\$HOME|\$\{HOME\}))\/(s?bin|\.bin|shims)\//.test(word);
}

function isSafeCommand([program, first = '']: string[]): boolean {
  if (program === undefined) return true;
  const name = isFullPath(program) ? basename(program) : program;
  return SAFE_PROGRAMS.has(name) || isOwnScript(INTERPRETER.test(name) ? first : program);
}

/** The first program of the script that may run code from the folder that it starts in. */
export function findCodeRunner(script: string): string | undefined {
  const found: string[] = [];
  function visit(node: SyntaxNode): void {
    if (node.type === 'Command') {
      const words = [node.name, ...node.args].flatMap((word) => (word?.type === 'Word' ? word.value : []));
      if (!isSafeCommand(words)) found.push(...words);
    }
    forEachChild(node, visit);
  }
  const { commands, errors } = parse(script);
  commands.forEach(visit);
  return found[0] ?? (errors?.length ? 'bash' : undefined);
}
