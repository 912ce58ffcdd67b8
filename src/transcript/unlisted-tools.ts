// What can be told of a tool that no agent's spec lists, from the names and wordings that agents have in common.
import {
  type AgentToolSpec,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  type ShellOutcome,
  toExit,
} from '../agents/shared/tools.ts';

const SHELL_NAME =
  /^(?:(?:run|exec|execute)_?(?:in_)?)?(?:(?:bash|shell|terminal)_?)?(?:command|cmd)?$|^(?:sh|powershell)$/i;
const EDIT_NAME =
  /^(?:(?:multi|search|str|single_find)_?(?:and_)?)?(?:edit|write|replace|insert|apply_?diff)(?:_?(?:to|in|edit|string|existing|content|files?))*$|^(?:create|delete)_?(?:new_)?file$/i;
const EXIT_CODE = '(?:exit(?:ed with)? (?:code|status)|return code):? (-?\\d{1,3})';
/** The command's own output can say anything, so only a line that frames it is believed. */
const EXIT_IN_HEAD = new RegExp(
  `^(?:(?:command|process)\\b[^\\n]{0,1000}?(?:\\ncommand [^\\n]{0,200}\\n)?)?\\(?${EXIT_CODE}\\b`,
  'i',
);
const EXIT_IN_TAIL = new RegExp(`\\n[[(]?(?:command |process )?${EXIT_CODE}[\\]).]?\\s*$`, 'i');

export function looksLikeShell({ name, input }: CompletedToolCall): boolean {
  return name !== '' && SHELL_NAME.test(name) && typeof input.command === 'string';
}

export function looksLikeEdit({ name }: CompletedToolCall): boolean {
  return EDIT_NAME.test(name);
}

function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  const head = result.slice(0, 2000).trimStart();
  if (/^(?:the )?command is (?:still )?running/i.test(head)) return { output: '', exit: EXIT_RUNNING };
  if (/^(?:the )?command .{0,1000}?(?:timed out|was terminated|terminated by signal)/i.test(head)) {
    return { output: result, exit: EXIT_INTERRUPTED };
  }
  const code = EXIT_IN_HEAD.exec(head)?.[1] ?? EXIT_IN_TAIL.exec(result.slice(-200))?.[1];
  return code === undefined ? undefined : { output: result, exit: toExit(code) };
}

export const UNLISTED_TOOLS: AgentToolSpec = {
  rejected: /^(?:the tool execution failed|missing value for|\{ ?"(?:status": ?")?error")/i,
  neverRan:
    /^(?:(?:the )?user (?:denied|rejected|declined|cancell?ed|chose to skip)|skipping tool|\{ ?"status": ?"denied")/i,
  shell: { tools: [], directoryParameter: 'cwd', readOutcome: readShellOutcome },
};
