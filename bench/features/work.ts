// The hooks and `status`, in a large repository.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Json } from '../../test/support/simulator-types.ts';
import { newTag } from '../overhead/conversation.ts';
import { prose, testRun } from '../overhead/text.ts';
import { seeded } from '../random.ts';
import { count, type Feature, type Group, type Setup, time } from './feature.ts';
import { GATE, openRepository, sourcePath } from './inputs.ts';
import { createUser } from './user.ts';

const FILES = 10_000;
/** Of a check's output, and of a subagent's task. */
const TEXT_BYTES = 2000;

async function openProject(setup: Setup) {
  const files = FILES * setup.scale;
  const { root, edit } = await openRepository(setup, files);
  return { root, edit, user: createUser({ cwd: root }), input: count(files, 'files') };
}

export const hooks: Group = async (setup) => {
  const { root, edit, user, input } = await openProject(setup);
  const file_path = join(root, sourcePath(0));
  const bytes = TEXT_BYTES * setup.scale;
  const call = (event: string, fields: object) =>
    user.run(['hook', event], {
      input: JSON.stringify({ session_id: 'bench', cwd: root, tool_use_id: `toolu_${newTag()}`, ...fields }),
    });
  const bash = (command: string, stdout: string) => ({
    tool_name: 'Bash',
    tool_input: { command },
    tool_response: { stdout, stderr: '' },
  });

  function hook(name: string, fields: object, says: RegExp, before?: () => unknown): Feature {
    const [event = ''] = name.split(',');
    const act = () => call(event, fields);
    async function run() {
      await before?.();
      return time(act, (output) => assert.match(output, says));
    }
    return { name, input, run };
  }

  const edited = { tool_name: 'Edit', tool_input: { file_path }, tool_response: {} };
  const passed = bash('npm test', testRun(seeded(1), bytes));
  const editAndReport = () => edit() && call('post-tool', edited);
  async function expectGatePassed() {
    const { checks } = await user.json(['status']);
    assert.ok(checks.some(({ name, result }: Json) => name === GATE && result === 'pass'));
  }
  const delegation = { subagent_type: 'general-purpose', prompt: prose(seeded(1), bytes) };
  return [
    hook('session-start', {}, /additionalContext/),
    hook('pre-tool, Read', { tool_name: 'Read', tool_input: { file_path } }, /^$/),
    hook('pre-tool, Agent', { tool_name: 'Agent', tool_input: delegation }, /deny/),
    hook('post-tool, ls', bash('ls', 'package.json\npackages'), /^$/),
    hook('post-tool, Edit', edited, /^$/, edit),
    hook('post-tool, npm test', passed, /^$/, editAndReport),
    // The hooks above say nothing, so this also shows that they have recorded the check.
    hook('stop, verified', { stop_hook_active: false }, /^$/),
    hook('stop, unverified', { stop_hook_active: false }, /"block"/, () =>
      call('post-tool', passed).then(editAndReport),
    ),
    hook('session-end', { reason: 'other' }, /^$/),
    { name: 'pre-push', input, run: () => time(() => user.run(['hook', 'pre-push']), expectGatePassed) },
  ];
};

export const status: Group = async (setup) => {
  const { edit, user, input } = await openProject(setup);
  await user.run(['status']);
  const act = () => user.json(['status']);
  const expectChanged = (paths: string[]) =>
    time(act, ({ changedFiles }) =>
      assert.deepEqual(
        changedFiles,
        paths.map((path) => ({ path, deleted: false })),
      ),
    );
  return [
    { name: 'no change', input, run: () => expectChanged([]) },
    { name: 'after an edit', input, run: () => expectChanged(edit()) },
  ];
};
