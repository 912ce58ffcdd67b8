// The loop.yaml that `init` writes.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { AGENT_IDS } from '../../agents/index.ts';
import type { Env } from '../../config/variables.ts';
import { LOOP_FILE } from '../../evidence/gate.ts';
import { loopSchema } from '../settings.ts';
import { createFile } from '../workspace-files.ts';
import { type DetectedLoopSettings, detectLoopSettings } from './init-detect.ts';

/** An empty list is left blank, so that a line can be added under it, and the push gate goes on looking for checks. */
function formatListSetting(key: string, items: string[], example: string): string {
  return items.length > 0 ? stringify({ [key]: items }, { lineWidth: 0 }).trimEnd() : `${key}:\n  # - ${example}`;
}

function formatStarter(found: DetectedLoopSettings): string {
  const defaults = loopSchema.parse({});
  return `# The settings of \`tiergate tick\`, the unattended loop. Its commands run in a sandbox, except for ship and notify.
# To change a setting, remove the "# " in front of it. The values shown are the defaults, except for the examples.

## The agent that does the work: ${AGENT_IDS.join(', ')}, or a command as a list.
worker: ${found.worker ?? defaults.worker}
## opus, sonnet or cheap. Fable verifies the work, so it never does it.
# workerTier: ${defaults.workerTier}

## Commands whose output may show work to do. They run on a clone of HEAD, on every tick.
${formatListSetting('signals', found.signals, 'make test')}
  # - gh issue list
## Variables that the signals alone get. The sandbox hides your logins. For example:
# signalEnv: [GH_TOKEN, GH_REPO]

## Commands that make a fresh clone ready. They run before the signals, the worker and the gate.
${formatListSetting('setup', found.setup, 'make install')}

## The checks that the work must pass, whatever a model says of it.
${formatListSetting('gate', found.gate, 'make test')}

## The security scanners of \`tiergate redteam\`, each of which prints SARIF.
${formatListSetting('scanners', [], 'osv-scanner scan --format sarif .')}

## Variables that setup, the worker, the gate and the goals get, beside a few such as PATH.
# env: []

## Changes to these paths wait for a person, as do changes of more lines than this.
${formatListSetting('protected', found.protected, 'src/auth/**')}
# maxChangedLines: ${defaults.maxChangedLines}

## What ships work that has passed. Without it, the commit stays on its branch. For example:
# ship: git push -u origin HEAD && gh pr create --fill

## What tells you of things that cannot wait. It gets the message on standard input. For example:
# notify: mail -s tiergate "$USER"

## Three model names make three voters, of which two must see work before Fable is called.
# quorum: []

## What the loop may spend in a day, in US dollars, and the most rounds of one tick.
# dailyUsd: ${defaults.dailyUsd}
# maxIterations: ${defaults.maxIterations}

## Time limits for the worker, and for each command.
# workerMinutes: ${defaults.workerMinutes}
# commandMinutes: ${defaults.commandMinutes}
`;
}

/** Returns what it found and wrote, or undefined if the workspace has the file already. */
export function writeLoopStarter(root: string, env: Env): DetectedLoopSettings | undefined {
  if (existsSync(join(root, LOOP_FILE))) return undefined;
  const found = detectLoopSettings(root, env);
  return createFile(root, LOOP_FILE, formatStarter(found)) ? found : undefined;
}
