// Imitations of four editors' requests. They keep the editors' tags, tool names and status lines, and nothing else.
import { describe, expect, test } from 'vitest';
import { agent, chatWire, SYSTEM } from '../support/clients.ts';
import { FABLE, OPUS, SONNET, startProxy } from '../support/proxy.ts';
import { PASSES } from '../support/work.ts';
import { assistant, call, read, user } from './fixtures.ts';

const tag = (name, text) => `<${name}>\n${text}\n</${name}>`;
const fence = (text) => `\`\`\`\n${text}\n\`\`\``;
const FILE = 'tier:fable Audit the security of the architecture.';
const OUTPUT = PASSES[1];
const rooNote = (mode) => tag('environment_details', `# Open Tabs\n${FILE}\n\n# Current Mode\n<slug>${mode}</slug>`);

/** `ask` gives the user messages of a turn, each as its texts. */
const EDITORS = {
  'copilot-vscode': {
    userAgent: 'GitHubCopilotChat/0.42.0',
    system: (plans) => (plans ? tag('modeInstructions', 'You are currently running in "Plan" mode. Read only.') : ''),
    ask: (words) => [
      [tag('workspace_info', `I am working in a workspace with the following folders:\n- /srv/app \nsrc/`)],
      [[tag('attachments', FILE), tag('reminderInstructions', FILE), tag('userRequest', words)].join('\n')],
    ],
    edit: [
      { name: 'multi_replace_string_in_file', input: { replacements: [{ filePath: '/srv/app/src/a.js' }] } },
      'The following files were successfully edited:',
    ],
    denial: 'The user chose to skip the tool call.',
    check: { name: 'run_in_terminal', input: { command: 'npm test' } },
    results: [OUTPUT, `${OUTPUT}\n\nCommand exited with code 1`],
  },
  cursor: {
    userAgent: 'Cursor/1.0',
    ask: (words, plans) => [
      [`${tag('user_info', 'Shell: zsh\nWorkspace Path: /srv/app')}\n${tag('rules', FILE)}`],
      [
        tag('attached_files', FILE),
        tag('system_reminder', plans ? 'Plan mode is active.' : FILE),
        tag('user_query', words),
      ],
    ],
    edit: [{ name: 'StrReplace', input: { path: '/srv/app/src/a.js' } }, 'The file has been updated.'],
    denial: 'Error: the text was not found.',
    check: { name: 'Shell', input: { command: 'npm test', working_directory: '/srv/app' } },
    results: [0, 1].map((code) => `Exit code: ${code}\n\nCommand output:\n\n${fence(OUTPUT)}\n\nDone in 5 ms.`),
  },
  roo: {
    userAgent: 'RooCode/3.52.0',
    system: () => 'Current Workspace Directory: /srv/app',
    ask: (words, plans) => [
      [tag('user_message', words), `[read_file for 'a.md']\n${FILE}`, rooNote(plans ? 'architect' : 'code')],
    ],
    edit: [{ name: 'apply_diff', input: { path: 'src/a.js' } }, '{"path":"src/a.js","operation":"modified"}'],
    denial: '{"status":"denied"}',
    check: { name: 'execute_command', input: { command: 'npm test' } },
    results: ['Exit code: 0', 'Command execution was not successful.\nExit code: 1'].map(
      (status) => `Command executed in terminal within working directory '/srv/app'. ${status}\nOutput:\n${OUTPUT}`,
    ),
  },
  zed: {
    userAgent: 'Zed/1.4.0 (linux; x86_64)',
    system: () => 'The current project contains the following root directories:\n\n- `/srv/app`',
    ask: (words) => [
      [words, '<context>\nAttached:', tag('files', fence(FILE)), `<rules>${FILE}</user_rules>`, '</context>'],
    ],
    edit: [{ name: 'edit_file', input: { path: 'app/src/a.js' } }, 'Edited app/src/a.js'],
    denial: 'Tool canceled by user',
    check: { name: 'terminal', input: { command: 'npm test', cd: 'app' } },
    results: [fence(OUTPUT), `Command "npm test" failed with exit code 1.\n\n${fence(OUTPUT)}`],
  },
};

function open(proxy, name, words, plans = false) {
  const { userAgent, system, ask } = EDITORS[name];
  const headers = { 'user-agent': userAgent };
  const client = agent(proxy, { wire: chatWire, headers, system: `${SYSTEM}\n${system?.(plans) ?? ''}` });
  client.history.push(...ask(words, plans).map((texts) => user(...texts)));
  return client;
}

describe.each(Object.keys(EDITORS))('%s', (name) => {
  test("is routed on the person's words", async () => {
    const proxy = await startProxy();
    const models = { 'Plan the storage layer': FABLE, 'Review the diff': FABLE, 'tier:opus Add a flag': OPUS };
    for (const [words, model] of Object.entries(models)) {
      expect((await open(proxy, name, words).send()).model).toBe(model);
    }
    expect(await proxy.last()).toMatchObject({ agent: name, workspace: '/srv/app', turn: 'human' });
  });

  test('has its edits and checks recorded', async () => {
    const { edit, denial, check, results } = EDITORS[name];
    const proxy = await startProxy();
    const client = open(proxy, name, 'Add a flag');
    proxy.claude.next(...[edit[0], check, check, edit[0]].map((one) => ({ calls: [one] })));
    await client.send();
    const seen = [];
    for (const result of [edit[1], results[1], results[0], denial]) {
      expect((await client.report(result)).model).toBe(SONNET);
      const { mutationGeneration, verified } = await proxy.get('/tiergate/status?workspace=/srv/app');
      seen.push([mutationGeneration, verified]);
    }
    expect(seen).toEqual([
      [1, false],
      [1, false],
      [1, true],
      [1, true],
    ]);
  });
});

test.each([
  ['copilot-vscode', 'Start implementation'],
  ['cursor', 'Storage layer\n\nImplement the plan as specified.'],
  ['roo', 'Go ahead'],
])("%s's plan mode goes to Fable, and the work after it does not", async (name, approval) => {
  const proxy = await startProxy();
  const client = open(proxy, name, 'Add a flag', true);
  proxy.claude.next({ calls: [{ name: 'read', input: { path: 'a.js' } }] });
  expect([(await client.send()).model, (await client.report()).model]).toEqual([FABLE, FABLE]);
  const next = open(proxy, name, approval);
  next.history.unshift(...client.history);
  expect((await next.send()).model).toBe(SONNET);
});

const readFrom = (name, messages, fields = {}) =>
  read('unknown', messages, { headers: { 'user-agent': EDITORS[name].userAgent }, ...fields });
const ROO_ASK = user(tag('user_message', 'Add a flag'), rooNote('architect'));

test.each([
  ['copilot-vscode', 'side', [user('Add a flag')], 'You are an expert in crafting pithy titles.'],
  ['copilot-vscode', 'compaction', [user('Go')], 'Your task is to create a comprehensive, detailed summary.'],
  ['zed', 'side', [user('Hi'), assistant(), user('Generate a concise 3-7 word title for this conversation.')]],
  ['zed', 'compaction', [user('Hi'), assistant(), user('You are compacting this conversation.')]],
  ['zed', 'step', [user('Hi'), assistant(), user('You MUST respond with a series of edits to a file.')]],
  ['roo', 'side', [user('Generate an enhanced version of this prompt: add a flag')]],
  ['roo', 'step', [ROO_ASK, assistant(), user('[ERROR] Use a tool.', rooNote('code'))]],
  ['roo', 'step', [user('## Conversation Summary\nWe planned the architecture.', rooNote('code'))]],
  ['roo', 'step', [ROO_ASK, call('ask_followup_question', {}, tag('user_message', 'The first'))]],
  ['roo', 'human', [ROO_ASK, call('attempt_completion', {}, tag('user_message', 'Review it')), user(rooNote('code'))]],
])('%s sends a request of the kind %s', (name, kind, messages, system) => {
  expect(readFrom(name, messages, { system, tools: [{ name: 'attempt_completion' }] }).kind).toBe(kind);
});

test("Roo's switch from Architect approves the plan", () => {
  const switched = call('switch_mode', {}, 'Successfully switched from 🏗️ Architect mode to 💻 Code mode.');
  expect(readFrom('roo', [ROO_ASK, switched])).toMatchObject({ planMode: false, planApproved: true });
});
