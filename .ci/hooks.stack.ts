// The rig's --proxy command: `tiergate serve` in front of a simulator, whose model delegates at great length,
// or else follows the flow in mcp.script.ts.
import { spawn } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Json, Reply } from '../test/support/simulator-types.ts';
import { flowReply } from './mcp.script.ts';
import { MORE_AGENTS } from './more-agents/index.ts';
import { rigReply, toExports, toolCall, withToolsOf } from './shared.ts';
import { UPSTREAMS } from './upstreams.ts';

const [folder] = process.argv.slice(2);
const home = join(folder, 'home');
const given = JSON.parse(readFileSync(join(folder, 'stack.json'), 'utf8'));

const WORKFLOW = `export const meta = { name: 'review', description: 'Review calc.js', phases: [] };
await agent('${'Check every line. '.repeat(100)}');`;

function respond(body: Json): Reply {
  if (given.flow) return flowReply(body);
  const history = JSON.stringify(body.messages);
  if (history.includes('Run a workflow.') && body.tools?.length && !history.includes('toolu_workflow')) {
    return toolCall(body, 'workflow', 'Workflow', { script: WORKFLOW });
  }
  const reply = rigReply(body);
  for (const { input } of reply.calls ?? []) {
    for (const brief of ['prompt', 'message']) if (input[brief]) input[brief] += ' Check every line.'.repeat(100);
  }
  return reply;
}

const script = withToolsOf(MORE_AGENTS[given.agent], respond);
const simulator = await UPSTREAMS.anthropic.simulate((body, call) => {
  appendFileSync(join(folder, 'requests.jsonl'), `${JSON.stringify(body)}\n`);
  return script(body, call);
});
const { settings, env } = UPSTREAMS.anthropic.configure(simulator.url);
writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify(settings));
// For a script whose own tiergate is to reach the simulator.
writeFileSync(join(folder, 'upstream.sh'), toExports(env));
// It ends with the rig's process namespace.
spawn(given.command[0], given.command.slice(1), {
  env: { HOME: home, TIERGATE_HOME: home, ...env, ...given.env },
  stdio: 'inherit',
});
