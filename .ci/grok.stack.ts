// The rig's --proxy command: `tiergate serve` in front of a simulator, whose model makes the calls that `steps` lists
// for the last prompt.
import { spawn } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Json, Reply } from '../test/support/simulator-types.ts';
import { toExports, toolCall } from './shared.ts';
import { UPSTREAMS } from './upstreams.ts';

const [folder] = process.argv.slice(2);
const home = join(folder, 'home');
const { command, steps, settings: more } = JSON.parse(readFileSync(join(folder, 'stack.json'), 'utf8'));

function respond(body: Json): Reply {
  appendFileSync(join(folder, 'requests.jsonl'), `${JSON.stringify(body)}\n`);
  const history = JSON.stringify(body.messages);
  const said = JSON.stringify(body.messages.filter(({ role }: Json) => role === 'user'));
  const prompts = Object.keys(steps);
  const prompt = prompts.findLast((candidate) => said.includes(candidate));
  // These ids are short, so hooks and proxy can match them only within one conversation.
  const toId = (index: number) => `p${prompts.indexOf(prompt)}s${index}x`;
  const due = prompt && body.tools?.length > 1 ? steps[prompt].findIndex((_, at) => !history.includes(toId(at))) : -1;
  return due < 0 ? { text: 'Finished.' } : toolCall(body, toId(due), steps[prompt][due][0], steps[prompt][due][1]);
}

const simulator = await UPSTREAMS.anthropic.simulate(respond);
const { settings, env } = UPSTREAMS.anthropic.configure(simulator.url);
writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify({ ...settings, ...more }));
writeFileSync(join(folder, 'upstream.sh'), toExports(env));
// It ends with the rig's process namespace.
spawn(command[0], command.slice(1), { env: { HOME: home, TIERGATE_HOME: home, ...env }, stdio: 'inherit' });
