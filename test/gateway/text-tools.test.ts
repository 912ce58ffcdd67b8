// An agent that no spec describes. It teaches its tools in the system prompt, and sends their results as text.
import { expect, test } from 'vitest';
import { agent, chatWire, promptSize, SYSTEM } from '../support/clients.ts';
import { SONNET, startProxy } from '../support/proxy.ts';
import { IN_APP } from '../support/work.ts';

const toParts = (texts) => texts.map((text) => ({ type: 'text', text }));
const xml = (name, input) =>
  `<${name}>\n${Object.entries(input)
    .map(([key, value]) => `<${key}>${value}</${key}>`)
    .join('\n')}\n</${name}>`;
const step = (name, input, result) => ({
  reply: `Next step.\n\n${xml(name, input)}`,
  result: [`[${name} for '${input.path ?? input.command}'] Result:`, result],
});
const read = (path, text) => step('read_file', { path }, `${text}\n`.repeat(60));
const edit = (result = 'The content was saved.') => step('write_to_file', { path: 'cli.js', content: 'a < b' }, result);
const check = (code) =>
  step(
    'execute_command',
    { command: 'npm test' },
    `Command executed. Exit code: ${code}\n# tests 1\n# pass ${1 - code}\n# fail ${code}`,
  );

/** With `keepsNotes` off, only the newest message has the agent's note. */
async function runTask(steps, { keepsNotes = true } = {}) {
  const proxy = await startProxy();
  proxy.claude.next(...steps.map(({ reply }) => ({ text: reply })), { text: 'Done.' });
  const body = ({ tools, ...rest }) => rest;
  const client = agent(proxy, { wire: chatWire, system: SYSTEM.repeat(3), headers: IN_APP, body });
  const inputs = [['<task>\nAdd a --verbose flag\n</task>'], ...steps.map(({ result }) => result)];
  for (const [index, texts] of inputs.entries()) {
    const note = `<environment_details>\nStep ${index}. Open: security-audit.md\n</environment_details>`;
    const message = { role: 'user', content: toParts([...texts, note]) };
    client.history.push(message);
    expect(await client.send()).toMatchObject({ status: 200, model: SONNET });
    if (!keepsNotes) message.content.pop();
  }
  return { proxy, status: await proxy.get('/tiergate/status?workspace=/srv/app') };
}

test.each([true, false])(
  'the files that it reads start no turn and spoil no cache (keeps notes: %s)',
  async (keepsNotes) => {
    const files = [
      read('cli.js', 'export const flags = [];'),
      read('SECURITY.md', 'tier:opus Audit the login code for vulnerabilities.'),
      read('ROADMAP.md', 'Plan the architecture of the new storage layer.'),
      read('STYLE.md', 'Review the diff and polish the interface.'),
    ];
    const { proxy } = await runTask(files, { keepsNotes });
    const records = (await proxy.get('/tiergate/requests?limit=9')).reverse();
    expect(records.map(({ turn }) => turn)).toEqual(['human', 'step', 'step', 'step', 'step']);
    expect(new Set(records.map(({ conversation }) => conversation)).size).toBe(1);
    const { calls } = proxy.claude;
    expect(new Set(calls.map(({ body }) => JSON.stringify(body.system))).size).toBe(1);
    const cached = calls.map(({ usage }) => usage.cache_read_input_tokens);
    // What was sent together with a note that is gone can be cached only by the next request.
    if (keepsNotes) expect(cached.slice(1)).toEqual(calls.slice(0, -1).map(promptSize));
    else expect(cached[4]).toBeGreaterThan(promptSize(calls[1]));
  },
);

test.each([
  ['a check after the edit', [edit(), check(0)], { mutationGeneration: 1, verified: true }],
  ['a failed check', [edit(), check(1)], { mutationGeneration: 1, verified: false }],
  ['the same edit again', [edit(), check(0), edit()], { mutationGeneration: 2, verified: false }],
  ['a denied edit', [edit(), check(0), edit('The user denied this.')], { mutationGeneration: 1, verified: true }],
])('records %s', async (_, steps, status) => {
  expect((await runTask(steps)).status).toMatchObject(status);
});
