// The rig's --proxy command. Inside its network namespace, this starts the proxy and the simulator behind it, if any.
// The rig kills everything after its last turn, so that turn calls `stopPort` and waits for an orderly end.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { prepareLaunches } from './agents.launch.ts';
import { SCRIPTS } from './agents.scripts.ts';
import { MORE_AGENTS } from './more-agents/index.ts';
import { PROVIDERS } from './providers.ts';
import { withToolsOf } from './shared.ts';
import { UPSTREAMS } from './upstreams.ts';

const [folder] = process.argv.slice(2);
const { scenario, command, port, stopPort } = JSON.parse(readFileSync(join(folder, 'stack.json'), 'utf8'));
const upstream = scenario.use ? PROVIDERS[scenario.use] : UPSTREAMS[scenario.upstream];

const script = SCRIPTS[scenario.script ?? 'rig'];
const simulator =
  scenario.server === 'simulator' && (await upstream.simulate(withToolsOf(MORE_AGENTS[scenario.agent], script)));
const { settings, env } = upstream.configure(simulator ? simulator.url : process.env.MOCK_URL, folder);
writeFileSync(join(folder, 'tiergate.yaml'), JSON.stringify({ ...settings, ...scenario.settings }));

/** Returns the way to stop it, which gives its exit code. */
function serve(): () => Promise<number> {
  const proxy = spawn(command[0], [...command.slice(1), 'serve', String(port)], {
    env: { HOME: folder, TIERGATE_HOME: folder, ...env },
    stdio: 'inherit',
  });
  const exited = once(proxy, 'exit');
  return async () => {
    proxy.kill('SIGTERM');
    return (await exited)[0];
  };
}

const stop = scenario.runFlags ? undefined : serve();
if (scenario.runFlags) {
  prepareLaunches(scenario, folder, command[0], env);
  // The agent's own settings still point here, so a turn fails unless `tiergate run` overrides them.
  createServer((_request, response) => response.writeHead(400).end('This went around tiergate run.')).listen(
    port,
    '127.0.0.1',
  );
}

createServer(async (_request, response) => {
  const exitCode = await stop?.();
  writeFileSync(join(folder, 'end.json'), JSON.stringify({ exitCode, calls: simulator ? simulator.calls : undefined }));
  response.end();
}).listen(stopPort, '127.0.0.1');
