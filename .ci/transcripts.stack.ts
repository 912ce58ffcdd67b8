// The rig's --proxy command: two proxies in front of one simulator, whose bill is kept in calls.json. The proxy on the
// rig's port routes. The other only translates for Opus, and so stands for a provider that any agent can call directly.
import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { quoted, rigReply } from './shared.ts';
import { UPSTREAMS } from './upstreams.ts';

const [folder] = process.argv.slice(2);
const { command, plainPort } = JSON.parse(readFileSync(join(folder, 'stack.json'), 'utf8'));
const { opus } = UPSTREAMS.anthropic.models;

const simulator = await UPSTREAMS.anthropic.simulate(rigReply);
const { settings, env } = UPSTREAMS.anthropic.configure(simulator.url);
const direct = { ANTHROPIC_BASE_URL: simulator.url, ANTHROPIC_API_KEY: env.ANTHROPIC_API_KEY };
const assignments = Object.entries(direct).map(([name, value]) => `export ${name}=${quoted(value)}\n`);
writeFileSync(join(folder, 'direct.sh'), assignments.join(''));

setInterval(() => {
  const billed = simulator.calls.filter(({ usage }) => usage);
  const calls = billed.map(({ body: { model, tools }, usage, costUsd }) => ({
    model,
    hasTools: !!tools?.length,
    usage,
    costUsd,
  }));
  writeFileSync(join(folder, 'calls.part'), JSON.stringify(calls));
  renameSync(join(folder, 'calls.part'), join(folder, 'calls.json'));
}, 100);

/** It ends with the rig's process namespace. */
function serve(name: string, port: string, own: object): void {
  const home = join(folder, name);
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify(own));
  spawn(command[0], [...command.slice(1, -1), port], {
    env: { HOME: home, TIERGATE_HOME: home, ...env },
    stdio: 'inherit',
  });
}

if (plainPort) {
  const tiers = { fable: opus, opus, sonnet: opus, cheap: opus };
  serve('plain', String(plainPort), { ...settings, tiers, contracts: { enabled: false } });
  while (!(await fetch(`http://127.0.0.1:${plainPort}/`).catch(() => false))) await sleep(100);
}
// Claude Code asks for Opus both times, since its prompt depends on the model's name.
serve('home', command.at(-1), { routing: { ...settings.routing, routeModels: [opus] } });
