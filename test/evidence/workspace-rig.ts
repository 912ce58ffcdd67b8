// A real repository, and an agent that works in it through the proxy. Its edits and commands really happen.
import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { shippedPath } from '../../src/lib/package.ts';
import { scratchHome } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';
import { HEADERS } from '../transcript/fixtures.ts';

const TOOLS = ['Bash', 'Write'].map((name) => ({ name, description: name, parameters: { type: 'object' } }));
/** Longer than a tick of the clock that file systems stamp files with. A model takes far longer to answer. */
const PAUSE_MS = 15;

/** A step is a shell command, or files to write. A list of steps is one answer of the model. */
export type Step = string | Record<string, string>;

export async function startWorkspace(files: Record<string, string>, { setup = '', git = true, settings = {} } = {}) {
  const proxy = await startProxy({ settings });
  const root = realpathSync(scratchHome());
  const env = {
    PATH: `${process.env.PATH}:${shippedPath('node_modules', '.bin')}`,
    HOME: scratchHome(),
    TIERGATE_HOME: proxy.home,
    TIERGATE: shippedPath('bin', 'tiergate.js'),
    npm_config_update_notifier: 'false',
    ...Object.fromEntries(
      ['AUTHOR', 'COMMITTER'].flatMap((role) => [
        [`GIT_${role}_NAME`, 'Test'],
        [`GIT_${role}_EMAIL`, 'test@example.com'],
      ]),
    ),
  };
  const write = (written: Record<string, string>) => {
    for (const [path, text] of Object.entries(written)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
  };
  const shell = (command: string) =>
    new Promise<{ code: number; output: string }>((resolve) => {
      const line = `tiergate() { node "$TIERGATE" "$@"; }; exec 2>&1\n${command}`;
      execFile('bash', ['-c', line], { cwd: root, env }, (error, output) =>
        resolve({ code: Number(error?.code ?? 0), output }),
      );
    });
  write(files);
  const prepare = [git && 'git init -q -b main', setup, git && 'git add -A && git commit -qm start'].filter(Boolean);
  execFileSync('bash', ['-ec', prepare.join('\n')], { cwd: root, env, stdio: 'pipe' });

  const connect = (session = 's1') =>
    agent(proxy, {
      tools: TOOLS,
      headers: { ...HEADERS.claude, 'x-claude-code-session-id': session, 'x-tiergate-workspace': root },
    });
  const client = connect();

  async function perform({ id, name, json }) {
    const { command, file_path: path, content } = JSON.parse(json);
    if (name === 'Write') write({ [path.slice(root.length + 1)]: content });
    const { code, output } = name === 'Write' ? { code: 0, output: 'File written.' } : await shell(command);
    const text = code === 0 ? output || '(Bash completed with no output)' : `Exit code ${code}\n${output}`;
    return { type: 'tool_result', tool_use_id: id, content: text, is_error: code !== 0 };
  }

  const toCalls = (step: Step) =>
    typeof step === 'string'
      ? [{ name: 'Bash', input: { command: step } }]
      : Object.entries(step).map(([path, content]) => ({
          name: 'Write',
          input: { file_path: join(root, path), content },
        }));

  /** One turn of the agent. Returns the text of each tool result. */
  async function work(...answers: (Step | Step[])[]): Promise<string[]> {
    const texts: string[] = [];
    proxy.claude.next(...answers.map((answer) => ({ calls: [answer].flat().flatMap(toCalls) })));
    await sleep(PAUSE_MS);
    await client.say('Fix the bug');
    for (const _ of answers) {
      // The list of requests waits for the reading of the tree, which a real model's answer outlasts.
      await Promise.all([proxy.last(), sleep(PAUSE_MS)]);
      const results = [];
      for (const call of client.lastCalls) results.push(await perform(call));
      texts.push(...results.map(({ content }) => content));
      client.history.push({ role: 'user', content: results });
      await client.send();
    }
    await sleep(PAUSE_MS);
    return texts;
  }

  const ask = (route: string) => proxy.get(`/tiergate/${route}?workspace=${encodeURIComponent(root)}`);
  return {
    proxy,
    root,
    env,
    client,
    connect,
    write,
    shell,
    work,
    status: () => ask('status'),
    spark: () => ask('spark'),
  };
}
