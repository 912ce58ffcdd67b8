// A scratch repository and home, in which hooks run.
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, vi } from 'vitest';
import { answerAgent } from '../../src/cli/hook.ts';
import { NO_USAGE } from '../../src/core/record.ts';
import { readWork } from '../../src/evidence/journal.ts';
import { openStore } from '../../src/store/open.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import type { Json } from '../support/simulator-types.ts';

export const LEDGER = '.tiergate/LEDGER.md';
export const OPEN = '- [ ] Add sign-in; check: npm test\n';
export const LONG = 'A private brief. '.repeat(100);
export const PASSED = '✔ add (1ms)\nℹ tests 1\nℹ suites 0\nℹ pass 1\nℹ fail 0\nℹ cancelled 0\nℹ skipped 0\nℹ todo 0';
export const FAILED = PASSED.replace('✔', '✖').replace('pass 1', 'pass 0').replace('fail 0', 'fail 1');

export function createHookRig(settings?: string) {
  const home = scratchHome(settings);
  const cwd = realpathSync(scratchHome());
  const env = { PATH: process.env.PATH ?? '' };
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=dev', '-c', 'user.email=dev@example.com', ...args], {
      cwd,
      env: { ...env, HOME: home },
      encoding: 'utf8',
    });
  git('init', '-q', '-b', 'main');

  async function stored<T>(use: (store: Awaited<ReturnType<typeof openStore>>) => Promise<T>) {
    const store = await openStore({ path: join(home, 'tiergate.db'), retentionDays: 90 });
    return use(store).finally(() => store.close());
  }

  const run = (args: string[], input: string) => runCli(args, { home, cwd, env, input });
  return {
    ...{ home, cwd, env, git, run, stored },
    state: () => stored((store) => readWork(store, cwd)),
    write(path: string, text: string, modifiedAt?: number) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text);
      if (modifiedAt) utimesSync(join(cwd, path), modifiedAt / 1000, modifiedAt / 1000);
    },
    /** In this process, which is far quicker than the command. */
    hook(event: string, fields: object = {}, host = 'claude'): Promise<Json> {
      const variables = { HOME: home, TIERGATE_HOME: home, CLAUDE_CONFIG_DIR: home, TMUX_TMPDIR: home, TMUX: '' };
      for (const name of ['TIERGATE_CONFIG', 'TIERGATE_STORE_URL', 'CLAUDE_CODE_SUBAGENT_MODEL']) vi.stubEnv(name, '');
      for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
      return answerAgent(event, host, JSON.stringify({ session_id: 'lead', cwd, ...fields }));
    },
    /** The same through the built command, which must not fail. */
    async command(event: string, fields: object = {}, host = 'claude') {
      const { code, stdout, stderr } = await run(
        ['hook', event, '--host', host],
        JSON.stringify({ session_id: 'lead', cwd, ...fields }),
      );
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      return stdout ? JSON.parse(stdout) : undefined;
    },
    /** Puts a request on record, as the proxy does. */
    proxied(agent: string, conversation: string, tier: 'fable' | 'sonnet' = 'sonnet') {
      const attempt = {
        tier,
        model: tier,
        outcome: 'ok' as const,
        cost: 0,
        estimated: false,
        usage: NO_USAGE,
        notes: [],
        ms: 1,
      };
      const request = {
        id: `${conversation}-${tier}`,
        at: Date.now(),
        dialect: 'chat',
        agent,
        conversation,
        workspace: cwd,
      };
      return stored((store) =>
        store.saveRequest({
          ...request,
          subagent: false,
          rule: 'work',
          skill: null,
          reasons: [],
          outcome: 'ok',
          attempts: [attempt],
        }),
      );
    },
  };
}

export const call = (tool_name: string, tool_input: object, more: object = {}) => ({ tool_name, tool_input, ...more });
