// A repository whose history holds tasks, and a scripted worker that runs in the real sandbox.
import { does, startLoop } from '../loop/support.ts';
import { scratchStore } from '../support/stores.ts';

export const CHECK = 'for each in test/*.sh; do sh "$each" || exit 1; done\n';
export const answerOf = (name) => `the answer to ${name}`;
export const testOf = (name) => `grep -q '${answerOf(name)}' src/${name}.txt\n`;
export const taskOf = (body) => /Write (\w+)/.exec(JSON.stringify(body.messages))[1];
export const solves = (body) => does({ write: { [`src/${taskOf(body)}.txt`]: answerOf(taskOf(body)) } });
export const guesses = (body) => does({ write: { [`src/${taskOf(body)}.txt`]: 'a guess' } });

export async function startTrial(
  names = ['one'],
  { loop = {}, settings = {}, files = {}, engine = 'sqlite', ...rest } = {},
) {
  const store = engine === 'sqlite' ? undefined : { url: await scratchStore(engine) };
  const started = await startLoop({
    loop,
    settings: { loop: { sandbox: true }, routing: { judge: false }, store, ...settings },
    files: { 'check.sh': CHECK, 'test/start.sh': 'true\n', ...files },
    ...rest,
  });
  const { git, write, script, run } = started;
  function commit(message, changes) {
    for (const [path, text] of Object.entries(changes)) write(path, text);
    git('add', '--', ...Object.keys(changes));
    git('commit', '-q', '-m', message);
    return git('rev-parse', 'HEAD').trim();
  }
  const addTask = (name) =>
    commit(`Write ${name}\n\nSigned-off-by: Test <test@example.com>`, {
      [`src/${name}.txt`]: answerOf(name),
      [`test/${name}.sh`]: testOf(name),
    });
  script.work = solves;
  async function trial(...args) {
    const { code, stdout, stderr } = await run('trial', ...args, '--json');
    const report = stdout ? JSON.parse(stdout) : undefined;
    const outcomes = report?.tasks.map(({ runs = [] }) => runs.map(({ outcome }) => outcome).join(' '));
    return { code, stderr, report, outcomes };
  }
  return { ...started, commit, addTask, trial, commits: names.map(addTask) };
}
