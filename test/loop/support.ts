// A repository with a failing test, a small script as its worker, and a simulator that plays every stage.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { addTrustRun } from '../../src/loop/state/trust.ts';
import { openStore } from '../../src/store/open.ts';
import { startAdviser, verdict } from '../support/adviser.ts';

export const BROKEN = 'exports.add = (a, b) => a - b;\n';
export const FIXED = 'exports.add = (a, b) => a + b;\n';
export const TEST = "const assert = require('node:assert');\nassert.equal(require('../src/add.js').add(2, 3), 5);\n";
export const GATE = 'for each in test/*.test.js; do node "$each" || exit 1; done\n';
export const ITEM = 'test/add.test.js fails';

export const does = (deeds) => verdict(deeds);
export const fixes = (also = {}, rest = {}) => does({ write: { 'src/add.js': FIXED, ...also }, ...rest });
export const finds = (...items) => verdict({ actionable: items.length > 0, items });
export const orders = (changes = {}) =>
  verdict({
    action: 'execute',
    item: ITEM,
    skill: 'debug',
    spec: 'Make add() add.',
    done_when: ['`sh check.sh` passes'],
    ...changes,
  });

const OPENINGS = {
  triage: "You read a repository's news",
  conduct: 'You conduct',
  verify: 'You are the independent check',
  compost: "You are shown a week's",
};

export function stageOf(body) {
  const system = JSON.stringify(body.system ?? '');
  return Object.keys(OPENINGS).find((stage) => system.includes(OPENINGS[stage])) ?? 'work';
}

export const askedIn = ({ body }) => [body.messages[0].content].flat().map((part) => part.text ?? part)[0];

export function isRunning(pid) {
  try {
    process.kill(Number(pid), 0);
    return !(existsSync('/proc') && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  } catch {
    return false;
  }
}

/** The sandbox is off unless `settings` has a `loop` of its own, so that scripts can report through files in the home. */
export async function startLoop({ loop = {}, files = {}, settings = {}, ...rest } = {}) {
  const adviser = await startAdviser({
    settings: { loop: { sandbox: false }, ...settings },
    files: { 'src/add.js': BROKEN, 'test/add.test.js': TEST, 'check.sh': GATE, ...files },
    ...rest,
  });
  const { claude, home, repo, git, write, run } = adviser;
  const configure = (changes = {}) =>
    write(
      '.tiergate/loop.yaml',
      JSON.stringify({
        worker: [process.execPath, join(import.meta.dirname, 'worker.cjs')],
        gate: ['sh check.sh'],
        ship: 'echo "$TIERGATE_BRANCH $(git rev-parse HEAD)" >> "$HOME/shipped"',
        notify: 'echo "$TIERGATE_REASON: $TIERGATE_MESSAGE" >> "$HOME/notified"',
        ...loop,
        ...changes,
      }),
    );
  configure();

  /** Each is a reply, a list of replies whose last repeats, or a function of the request. */
  const script = {
    triage: finds(ITEM),
    conduct: orders(),
    work: fixes(),
    verify: verdict({ verdict: 'pass', reason: 'It adds.' }),
  };
  claude.respond = (body) => {
    const part = script[stageOf(body)];
    if (Array.isArray(part)) return part.length > 1 ? part.shift() : part[0];
    return typeof part === 'function' ? part(body) : part;
  };

  const linesOf = (name) =>
    existsSync(join(home, name)) ? readFileSync(join(home, name), 'utf8').trim().split('\n') : [];
  const branches = () =>
    git('for-each-ref', '--format=%(refname:short)', 'refs/heads/tiergate').split('\n').filter(Boolean);
  const checkout = () => [
    git('status', '--porcelain', '--', '.', ':!.tiergate'),
    git('rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD'),
    git('diff'),
    git('stash', 'list'),
  ];
  async function json(...args) {
    const { stdout, stderr } = await run(...args, '--json');
    expect(stdout, stderr).not.toBe('');
    return JSON.parse(stdout);
  }
  return {
    ...adviser,
    script,
    configure,
    json,
    branches,
    checkout,
    linesOf,
    stages: () => claude.calls.map(({ body }) => stageOf(body)),
    callsOf: (stage) => claude.calls.filter(({ body }) => stageOf(body) === stage),
    commit(path = 'NOTES.md', text = crypto.randomUUID()) {
      write(path, text);
      git('add', path);
      git('commit', '-q', '-m', `Change ${path}`);
    },
    /** Quicker than as many runs of `trust record`. */
    async earn(passes, skill = 'debug') {
      const store = await openStore({ path: join(home, 'tiergate.db'), retentionDays: 90 });
      for (let count = 0; count < passes; count++)
        await addTrustRun({ services: { store }, workspace: repo }, skill, true);
      await store.close();
    },
    expectTidy() {
      expect(git('worktree', 'list').trim().split('\n')).toHaveLength(1);
      expect(existsSync(join(home, 'worktrees')) ? readdirSync(join(home, 'worktrees')) : []).toEqual([]);
      expect(claude.rejections).toEqual([]);
    },
  };
}
