// Reads the names that an import brings into a test file.
import { type CodeStatement, isKind } from './statements.ts';

/** Matched against a statement's tokens, joined by spaces. The first form that matches captures the imported items. */
const IMPORT_FORMS = [
  /^import (.*) from "/s,
  /^(?:const|let|var) (.*) = require /s,
  /^from .*? import (.*)$/s,
  /^use [^{]* (?:::|\\) (.*)$/s,
  /^(?:import|use|using) (.*)$/s,
];

/** Each item is as it was written, such as `a as b`. An import in no known form has none. */
export function listImportedItems({ tokens }: CodeStatement): string[] {
  const text = tokens.join(' ');
  const list = IMPORT_FORMS.map((form) => form.exec(text)).find(Boolean)?.[1] ?? '';
  // Go has no commas between its packages.
  const items = list.replace(/[(){}]/g, '').split(/,|(?<=\S") /);
  return items.map((item) => item.trim()).filter(Boolean);
}

/** The last word, or the one before the `=` of an alias. */
function toImportedName(item: string): string {
  return item.split(' = ')[0]?.split(' ').at(-1) ?? '';
}

/** The names that a statement declares or uses. A field or a method after a dot is not one. */
export function listNames(statement: CodeStatement): string[] {
  if (isKind('import', statement)) return listImportedItems(statement).map(toImportedName);
  return statement.tokens.filter((_, index, tokens) => tokens[index - 1] !== '.' || tokens[index - 2] === '.');
}

/** Whether an imported item leaves the meaning of `oldNames` alone, and is nothing that a runner looks for. */
export function isNewName(item: string, oldNames: Set<string>): boolean {
  const name = toImportedName(item);
  return !/^[_.] "/.test(item) && !oldNames.has(name) && !isKind('hookName', { code: name });
}
