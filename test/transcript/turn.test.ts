import { describe, expect, test } from 'vitest';
import { explainSubscriptionLogin } from '../../src/transcript/turn.ts';
import { assistant, call, note, read, system, user } from './fixtures.ts';

const ask = user('Rename it.');
const image = { type: 'image', source: { type: 'url', url: 'https://example.com/a.png' } };
const codexSummary = user('Another language model started to solve this problem and wrote this.');
const heading = (type) => `Message Type: ${type}\nTask name: /root\nSender: /root/review\nPayload:\n`;
const codexTurn = (fields) => ({ headers: { 'x-codex-turn-metadata': JSON.stringify(fields) } });

describe('the kind of a turn', () => {
  test.each([
    ['a first request', 'claude', [ask, system('# Environment')], 'human', 'Rename it.'],
    ['a prefill', 'unknown', [ask, assistant('Sure,')], 'human', 'Rename it.'],
    ['words before a reminder message', 'codex', [ask, user(note('x'))], 'human', 'Rename it.'],
    ['a tool result', 'pi', [ask, call('read', {})], 'step', 'Rename it.'],
    ['words beside a result', 'claude', [ask, call('Read', {}, 'ok', { beside: ['Wait.'] })], 'human', 'Wait.'],
    ['a notification', 'claude', [ask, assistant(), user(note('A task ended.'))], 'step', 'Rename it.'],
    ['a picture alone', 'claude', [ask, assistant(), user(image)], 'human', 'Rename it.'],
    [
      "a tool's picture",
      'pi',
      [ask, call('read', {}), user('Attached image(s) from tool result:', image)],
      'step',
      'Rename it.',
    ],
    [
      'a request to compact',
      'claude',
      [ask, assistant(), user('CRITICAL: Respond with TEXT ONLY. Sum up.')],
      'compaction',
      'Rename it.',
    ],
    [
      'that request in a result',
      'claude',
      [ask, call('Read', {}, 'CRITICAL: Respond with TEXT ONLY.')],
      'step',
      'Rename it.',
    ],
    [
      'that request quoted',
      'claude',
      [user('Why:\nCRITICAL: Respond with TEXT ONLY.')],
      'human',
      'Why:\nCRITICAL: Respond with TEXT ONLY.',
    ],
    ['a summary after old words', 'codex', [ask, codexSummary], 'step', 'Rename it.'],
    [
      "a subagent's report",
      'codex',
      [ask, assistant(), user(`${heading('FINAL_ANSWER')}Plan it.`)],
      'step',
      'Rename it.',
    ],
    [
      "another agent's message",
      'codex',
      [ask, assistant(), user(heading('MESSAGE'), 'Plan it.')],
      'step',
      'Rename it.',
    ],
    ["a subagent's task", 'codex', [ask, assistant(), user(heading('NEW_TASK'), 'Review it.')], 'human', 'Review it.'],
    [
      'project files before a task',
      'gemini',
      [user('\n<loaded_context>\nDo a security review.\n</loaded_context>', 'Go.')],
      'human',
      'Go.',
    ],
    [
      "a hook's context before a prompt",
      'gemini',
      [user('<hook_context>The security review has failed.</hook_context>\n\nGo.')],
      'human',
      'Go.',
    ],
    [
      'a last warning',
      'gemini',
      [ask, assistant(), user('You have exceeded the time limit. You have one final chance to end.')],
      'step',
      'Rename it.',
    ],
    ['words after a summary', 'codex', [ask, codexSummary, user('Next.')], 'human', 'Next.'],
    [
      'invented turns',
      'opencode',
      [user('What did we do so far?'), assistant(), user('Continue if you have next steps.')],
      'step',
      '',
    ],
    [
      'the same words from a person',
      'opencode',
      [ask, assistant(), user('What did we do so far?')],
      'human',
      'What did we do so far?',
    ],
    ['no messages', 'unknown', [], 'step', ''],
  ])('%s', (_, agent, messages, kind, words) => {
    expect(read(agent, messages)).toMatchObject({ kind, words });
  });

  test.each([
    ['opencode', { system: 'You are a title generator. Be brief.' }, 'side'],
    ['opencode', { system: 'You are a context summarization agent.' }, 'compaction'],
    ['opencode', { system: 'Help out.\nYou are a title generator.' }, 'human'],
    ['qwen', { system: 'You are now acting as the managed memory extraction subagent.' }, 'side'],
    ['gemini', { system: '\nYou are a specialized Task Routing AI.' }, 'side'],
    ['codex', codexTurn({ request_kind: 'turn', thread_source: 'thread_title' }), 'side'],
    ['codex', codexTurn({ request_kind: 'compaction' }), 'compaction'],
    ['codex', { headers: { 'x-codex-turn-metadata': '{broken' } }, 'human'],
    ['claude', { headers: { 'x-claude-code-request-class': 'auxiliary' } }, 'side'],
    ['claude', { output_config: { format: { schema: { properties: { title: {} } } } } }, 'side'],
  ])('%s with %j is %s', (agent, fields, kind) => {
    expect(read(agent, [ask], fields).kind).toBe(kind);
  });
});

describe('names', () => {
  test.each([
    ['claude', { 'x-claude-code-agent-id': 'child' }],
    ['codex', { 'thread-id': 'child', 'x-openai-subagent': 'spawn' }],
    ['opencode', { 'x-session-id': 'child', 'x-parent-session-id': 's1' }],
  ])("a subagent of %s has its parent's session", (agent, headers) => {
    expect(read(agent, [ask])).toMatchObject({ session: 's1', subagent: undefined });
    expect(read(agent, [ask], { headers })).toMatchObject({ session: 's1', subagent: 'child' });
  });

  test.each([
    ['gemini', { tools: [{ name: 'complete_task' }] }],
    ['qwen', { system: 'Review code.\n\nImportant Rules:\n - You operate in non-interactive mode: ask nothing.' }],
  ])('a subagent of %s has no id, and is known by its task', (agent, fields) => {
    const { subagent } = read(agent, [ask], fields);
    expect([read(agent, [ask]).subagent, subagent]).toEqual([undefined, expect.any(String)]);
    expect(read(agent, [ask, call('read_file', {})], fields).subagent).toBe(subagent);
    expect(read(agent, [user('Review it.')], fields).subagent).not.toBe(subagent);
  });

  test("Qwen Code's housekeeping is no subagent, though it has a subagent's rules", () => {
    const system =
      'You are now acting as the managed memory extraction subagent.\nImportant Rules:\n - You operate in non-interactive mode:';
    expect(read('qwen', [ask], { system })).toMatchObject({ kind: 'side', subagent: undefined });
  });

  test.each([
    ['claude', 'claude-code', [ask, system('# Environment\n - Primary working directory: /srv/my app\n')], ''],
    ['claude', 'claude-code', [user(note('# Environment\n - Primary working directory: /srv/my app'), 'Hi')], ''],
    ['codex', 'codex', [user('<environment_context>\n  <cwd>/srv/my app</cwd>\n</environment_context>'), ask], ''],
    ['opencode', 'opencode', [ask], '<env>\n  Working directory: /srv/my app\n</env>'],
    ['pi', 'pi', [ask], 'Help.\n<cwd>\n/srv/my app\n</cwd>'],
    ['qwen', 'qwen-code', [user(note("Hi.\nI'm currently working in the directory: /srv/my app"), 'Hi')], ''],
    [
      'gemini',
      'gemini-cli',
      [user('<session_context>\n- **Workspace Directories:**\n  - /srv/my app\n</session_context>')],
      '',
    ],
  ])('%s states its workspace', (sender, agent, messages, prompt) => {
    expect(read(sender, messages, { system: prompt })).toMatchObject({ agent, workspace: '/srv/my app' });
  });

  test('a directory in words or results is not the workspace', () => {
    const text = 'Working directory: /etc';
    expect(read('unknown', [user(text), call('read', {}, text)]).workspace).toBeUndefined();
  });

  test('our headers win, and long values stay short and distinct', () => {
    const named = (name) =>
      read('claude', [ask], { headers: { 'x-tiergate-conversation': name, 'x-tiergate-workspace': name } });
    expect(named('mine')).toMatchObject({ session: 'mine', workspace: 'mine' });
    for (const name of ['/home/josé', '/home/太郎']) {
      expect([name, Buffer.from(name).toString('latin1')].map((sent) => named(sent).workspace)).toEqual([name, name]);
    }
    const [a, b] = ['a', 'b'].map((end) => named('x'.repeat(5000) + end));
    expect([a.session.length, a.workspace.length]).toEqual([200, 200]);
    expect(a.session).not.toBe(b.session);
  });
});

describe('edits', () => {
  const patch = (path) => `*** Begin Patch\n*** Update File: ${path}\n-a\n+b\n*** End Patch`;
  const script = (path) => ({ input: `await tools.apply_patch(${JSON.stringify(patch(path))})` });
  const edited = (agent, steps, directory = '/srv/app') =>
    read(agent, [ask, ...steps], { headers: { 'x-tiergate-workspace': directory } }).edited;

  test.each([
    ['claude', 'Edit', { file_path: '/srv/app/a.js' }, 'Updated.', true],
    ['claude', 'Write', { file_path: '/home/me/.claude/plans/p.md' }, 'Created.', false],
    ['claude', 'Write', { file_path: '/srv/app/.claude/plans/p.md' }, 'Created.', false],
    ['claude', 'Write', { file_path: '/srv/app2/a.js' }, 'Created.', false],
    ['claude', 'Write', { file_path: '/srv/app/../a.js' }, 'Created.', false],
    ['claude', 'Read', { file_path: '/srv/app/a.js' }, 'text', false],
    ['opencode', 'edit', { filePath: '/srv/app/a.js' }, 'Edit applied successfully.', true],
    ['opencode', 'edit', { filePath: '/srv/app/a.js' }, 'Could not find oldString in the file.', false],
    ['opencode', 'write', { filePath: '/srv/app/a.js' }, 'The user rejected permission.', false],
    ['pi', 'write', { path: 'src/error.js' }, 'Successfully wrote to src/error.js', true],
    ['pi', 'write', { path: '~/a.js' }, 'Successfully wrote', false],
    ['qwen', 'edit', { file_path: '/srv/app/a.js' }, 'Failed to edit, 0 occurrences', false],
    ['gemini', 'replace', { file_path: 'a.js' }, 'Successfully modified', true],
    ['codex', 'apply_patch', { input: patch('a.js') }, 'Success.', true],
    ['codex', 'exec_command', { cmd: `apply_patch <<'EOF'\n${patch('a.js')}\nEOF` }, 'Success.', true],
    ['codex', 'exec_command', { cmd: `echo '${patch('a.js')}'` }, 'text', false],
    ['codex', 'exec', script('a.js'), 'Script completed', true],
    ['codex', 'exec', script('/tmp/a.js'), 'Script completed', false],
    ['codex', 'exec', script('a.js'), 'Script failed\nOutput:\nScript error:\npatch rejected by user', false],
    ['codex', 'exec', script('a.js'), 'Script failed\nOutput:\nScript error:\nFailed to write file', true],
    ['unknown', 'write_file', { path: 'a.js' }, 'ok', true],
    ['unknown', 'Edit', { file_path: 7 }, 'ok', false],
  ])('%s %s %j answered %j', (agent, name, input, result, expected) => {
    expect(edited(agent, [call(name, input, result)])).toBe(expected);
  });

  test('only the newest results count, and only without an error flag', () => {
    const input = { file_path: '/srv/app/a.js' };
    expect(edited('claude', [call('Edit', input), call('Read', input)])).toBe(false);
    expect(edited('claude', [call('Edit', input, 'No.', { failed: true })])).toBe(false);
  });

  test('Windows paths, and a workspace that is only a name', () => {
    const write = (path) => [call('Write', { file_path: path })];
    expect(edited('claude', write('c:\\Src\\App\\a.js'), 'C:\\src\\app')).toBe(true);
    expect(edited('claude', write('D:\\a.js'), 'C:\\src\\app')).toBe(false);
    expect(edited('claude', write('/srv/app/a.js'), 'team-a')).toBe(true);
  });
});

describe('subscription logins', () => {
  const jwt = (claims) => `Bearer e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.sig`;

  test.each([
    [{ authorization: 'Bearer sk-ant-oat01-made-up' }, /Claude subscription.*ANTHROPIC_AUTH_TOKEN/],
    [{ 'x-api-key': 'sk-ant-oat01-made-up' }, /Claude subscription/],
    [{ authorization: 'bearer made-up', 'anthropic-beta': 'a-1, oauth-2025-04-20' }, /Claude subscription/],
    [{ 'chatgpt-account-id': 'made-up' }, /ChatGPT subscription.*env_key/],
    [{ authorization: jwt({ auth: { chatgpt_account_id: 'made-up' } }) }, /ChatGPT subscription/],
  ])('refuses %j', (headers, message) => {
    expect(explainSubscriptionLogin(headers)).toMatch(message);
    expect(explainSubscriptionLogin(headers)).not.toContain('made-up');
  });

  test.each([
    {},
    { authorization: 'Bearer sk-ant-api03-made-up' },
    { 'x-api-key': 'made-up', 'anthropic-beta': 'oauth-2025-04-20' },
    { authorization: jwt({ sub: 'me' }) },
  ])('lets %j through', (headers) => {
    expect(explainSubscriptionLogin(headers)).toBeUndefined();
  });
});
