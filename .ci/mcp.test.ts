// The real Claude Code with the MCP server, the command and the workers that `tiergate install` gives it.
import { expect, test } from 'vitest';
import { LIMIT_S, PORT, runAsUser, turn } from './hooks.rig.ts';
import { briefFor, STEP, TASK } from './mcp.script.ts';
import { UPSTREAMS } from './upstreams.ts';

const { models } = UPSTREAMS.anthropic;
const TOOLS = ['consult', 'plan', 'review', 'spark', 'status', 'route'];

// Without --url it asks for the vendor's own models by name, as it would with no proxy.
test.for([
  { set: 'its own models', flags: '' },
  { set: '`tiergate run`', flags: '', starter: 'tiergate run -- ' },
  { set: 'routing', flags: `--url http://127.0.0.1:${PORT}` },
])(
  'claude, with $set: /fable calls the tools and the workers',
  { timeout: (LIMIT_S + 30) * 1000 },
  async ({ flags, starter = '' }) => {
    const script = `
    . $OUT/upstream.sh
    tiergate install claude ${flags}
    tiergate mutation an edit
    ${starter}${turn('claude-code', `/fable ${TASK}`, '--output-format', 'stream-json', '--verbose')} >$OUT/events
    tiergate log --json >$OUT/log
    tiergate uninstall
    cp ~/.claude.json $OUT/state; find ~/.claude -name '*tiergate*' -o -name fable.md >$OUT/left`;
    const { read, json } = await runAsUser('claude-code', script, { flow: true });
    const lines = (name: string) =>
      read(name)
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));

    const start = lines('events').find(({ subtype }) => subtype === 'init');
    expect(start.tools).toEqual(expect.arrayContaining(TOOLS.map((name) => `mcp__tiergate__${name}`)));
    expect(start.agents.filter((name) => name.startsWith('tiergate-'))).toHaveLength(8);

    const requests = lines('requests.jsonl');
    expect(JSON.stringify(requests[0].messages)).toContain(`<task>\\n${TASK}\\n</task>`);
    const blocks = requests.flatMap(({ messages }) => messages.flatMap(({ content }) => content));
    const resultOf = (tool: string) => {
      const { id } = blocks.find(({ name }) => name === `mcp__tiergate__${tool}`);
      return JSON.parse(blocks.find(({ tool_use_id }) => tool_use_id === id).content);
    };
    expect(resultOf('spark')).toMatchObject({ suggestion: 'run the tests' });
    expect(resultOf('plan')).toMatchObject({ steps: [STEP], model: models.fable });
    expect(json('log').filter(({ skill }) => skill === 'workflow:plan')).toHaveLength(1);

    const modelOf = (worker: string) =>
      requests.find(({ messages }) => JSON.stringify(messages[0]).includes(briefFor(worker)))?.model;
    expect(['explore', 'code', 'review'].map(modelOf)).toEqual([models.cheap, models.sonnet, models.opus]);

    // It has rewritten this file meanwhile, and keeps what it wrote.
    expect(Object.keys(json('state'))).not.toEqual([]);
    expect(json('state').mcpServers).toBeUndefined();
    expect(read('left')).toBe('');
  },
);
