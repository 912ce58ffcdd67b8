// The real Claude Code with the mod, interrupted during a step as Esc would.
import { expect, test } from 'vitest';
import { LIMIT_S, runAsUser } from './hooks.rig.ts';
import { ASKS } from './mod.script.ts';
import { CLIENTS } from './shared.ts';

const options = { timeout: (LIMIT_S + 30) * 1000 };
const [CLAUDE] = CLIENTS['claude-code']('').argv('', false, []);

test('an interruption leaves routing on, and a skill keeps the model that it names', options, async () => {
  const says = (content: string) => `echo '${JSON.stringify({ type: 'user', message: { role: 'user', content } })}'`;
  const interrupt = JSON.stringify({ type: 'control_request', request_id: 'esc', request: { subtype: 'interrupt' } });
  const script = `
    mkdir -p ~/.claude/skills/careful
    printf -- '---\\nmodel: opus\\n---\\n${ASKS.build}' >~/.claude/skills/careful/SKILL.md
    tiergate install claude --route
    echo '{"denied": "claude-fable-5-2", "status": 529}' >$OUT/provider.json
    awaits() { until grep -qs "$1" $OUT/$2; do sleep 0.1; done; }
    {
      ${says(ASKS.design)}; awaits '"task":"design"' calls.jsonl
      echo '${interrupt}'; awaits '"type":"result"' stream
      ${says('/careful')}
    } | ${CLAUDE} -p --verbose --input-format stream-json --output-format stream-json --debug-file $OUT/debug >$OUT/stream
    tiergate log --json >$OUT/log`;
  const { read, json } = await runAsUser('claude-code', script, { stack: 'mod.stack.ts' });
  const [skill, interrupted] = json('log').filter(({ turn }) => turn === 'human');

  expect(read('debug')).not.toContain('Routing is off');
  expect(interrupted.outcome).toBe('aborted');
  // Opus is also Claude Code's own default, so nothing in a step shows that it was named.
  expect(skill.attempts).toMatchObject([{ tier: 'opus', outcome: 'ok' }]);
});
