// The rig's --proxy command for the mod: the strict simulator alone, with no proxy. A script can change the file
// `provider.json` at any time, to report a usage window or to deny a model.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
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
    return { ...(await respond(body, call)), headers: percent === undefined ? undefined : toWindowHeaders(percent) };
  },
});
