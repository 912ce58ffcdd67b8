// What an import brings into a test file.
import { type CodeStatement, isKind } from './statements.ts';

/** Over a statement's tokens, with a space between each two. The first that matches decides. */
const FORMS = [
  /^import (?<items>.*) from (?<source>".*)$/s,
  /^(?:const|let|var) (?<items>.*) = (?<source>require .*)$/s,
  /^from (?<source>.*?) import (?<items>.*)$/s,
  /^use (?<source>[^{]*) (?:::|\\) (?<items>.*)$/s,
  /^(?:import|use|using) (?<items>.*)$/s,
];

/** Each item is as it was written, such as `a as b`. An import in no known form has none. */
export function parseImport({ tokens }: CodeStatement): { source: string; items: string[] } {
  const text = tokens.join(' ');
  const { source = '', items = '' } = FORMS.map((form) => form.exec(text)).find(Boolean)?.groups ?? {};
  // Go has no commas between its packages.
  const listed = items.replace(/[(){}]/g, '').split(/,|(?<=\S") /);
  return { source, items: listed.map((item) => item.trim()).filter(Boolean) };
}

/** The last word, or the one before the `=` of an alias. */
function toImportedName(item: string): string {
  return item.split(' = ')[0]?.split(' ').at(-1) ?? '';
}

/** The names that a statement gives or takes up. A field or a method after a dot is not one. */
export function listNames(statement: CodeStatement): string[] {
  if (isKind('import', statement)) return parseImport(statement).items.map(toImportedName);
  return statement.tokens.filter((_, index, tokens) => tokens[index - 1] !== '.' || tokens[index - 2] === '.');
}

/** Whether an imported item leaves the meaning of `oldNames` alone, and is nothing that a runner looks for. */
export function isNewName(item: string, oldNames: Set<string>): boolean {
  const name = toImportedName(item);
  return !/^[_.] "/.test(item) && !oldNames.has(name) && !isKind('hookName', { code: name });
}
