// The rig's --proxy command: a simulator in which Opus writes each function correctly, and every other model does not.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAnthropic } from '../test/support/simulators.ts';
import { toolCall } from './shared.ts';

const { port } = JSON.parse(readFileSync(join(process.argv[2], 'stack.json'), 'utf8'));

await startAnthropic({
  port,
  respond(body) {
    const history = JSON.stringify(body.messages);
    // The agent also quotes the messages of earlier commits, which the trial's own words do not follow.
    const [, factor] = /Add times(\d+) to calc\.js\\n\\nMake this change/.exec(history) ?? [];
    const shell = body.tools?.find(({ name }) => /^(bash|exec_command)$/i.test(name));
    if (!shell || history.includes('tool_result')) return { text: 'Done.' };
    const code = `export const times${factor} = (a) => a ${body.model.includes('opus') ? '*' : '+'} ${factor};`;
    return toolCall(body, `times${factor}`, shell.name, {
      [shell.name === 'exec_command' ? 'cmd' : 'command']: `echo '${code}' >>calc.js`,
    });
  },
});
