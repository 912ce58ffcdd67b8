// The rig's --proxy command for timing the mod: a model that reads many files, and notes how long each step took to come.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAnthropic } from '../test/support/simulators.ts';
import { PROJECT, toolCall } from './shared.ts';

const STEPS = 40;
const [folder] = process.argv.slice(2);
let answeredAt = 0;

await startAnthropic({
  port: 8400,
  apiKey: null,
  respond(body, call) {
    if (!body.tools?.length) return { text: '{}' };
    const step = body.messages.filter(({ role }) => role === 'assistant').length;
    const line = { step, model: body.model, ms: performance.now() - answeredAt };
    if (step > 0) appendFileSync(join(folder, 'steps.jsonl'), `${JSON.stringify(line)}\n`);
    void call.done.then(() => {
      answeredAt = performance.now();
    });
    if (step === STEPS) return { text: 'Done.' };
    return toolCall(body, `read${step}`.padEnd(24, 'x'), 'Read', { file_path: `${PROJECT}/part${step}.txt` });
  },
});
