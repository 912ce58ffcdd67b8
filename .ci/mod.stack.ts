// The rig's --proxy command for the mod: the strict simulator alone, with no proxy. A script can change the file
// `provider.json` at any time, to report a usage window or to deny a model.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Json } from '../test/support/simulator-types.ts';
import { startAnthropic } from '../test/support/simulators.ts';
import { findTask, respond } from './mod.script.ts';

const [folder] = process.argv.slice(2);
const state = join(folder, 'provider.json');

function toWindowHeaders(percent: number): Record<string, string> {
  const reset = String(Math.floor(Date.now() / 1000) + 3600);
  const fields = { status: 'allowed', reset, '5h-utilization': String(percent / 100), '5h-reset': reset };
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [`anthropic-ratelimit-unified-${key}`, value]),
  );
}

/** The script names Claude Code's tools. pi has the same ones in lower case, with `path` for `file_path`. */
function toOfferedCall(call: Json, { tools }: Json): Json {
  const tool = tools.find(({ name }: Json) => name.toLowerCase() === call.name.toLowerCase());
  const { file_path: path, ...rest } = call.input;
  const input = path && tool?.input_schema.properties.path ? { ...rest, path } : call.input;
  return { ...call, name: tool?.name ?? call.name, input };
}

await startAnthropic({
  port: 8400,
  apiKey: null,
  async respond(body, call) {
    const { percent, denied, status } = existsSync(state) ? JSON.parse(readFileSync(state, 'utf8')) : ({} as never);
    void call.done.then(() => {
      const { status, usage, effort, thinkingDropped } = call;
      const line = { task: findTask(body), model: body.model, status, usage, effort, thinkingDropped, body };
      appendFileSync(join(folder, 'calls.jsonl'), `${JSON.stringify(line)}\n`);
    });
    if (body.model === denied) return { status, error: `model: ${denied}` };
    const reply = await respond(body, call);
    const calls = reply?.calls?.map((one) => toOfferedCall(one, body));
    return { ...reply, calls, headers: percent === undefined ? undefined : toWindowHeaders(percent) };
  },
});
