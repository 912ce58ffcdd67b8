// Stands in for systemctl or launchctl, and really starts what their file describes. It shares no code with tiergate.
const { spawn } = require('node:child_process');
const fs = require('node:fs');

const [program, ...words] = process.argv.slice(2);
const [verb, ...rest] = words.filter((word) => word !== '--user');
const STATE = `${process.env.HOME}/manager.json`;
const state = fs.existsSync(STATE) ? JSON.parse(fs.readFileSync(STATE, 'utf8')) : {};
const isRunning = () => Boolean(state.pid) && !fs.existsSync(`${STATE}.${state.pid}.ended`);

function readUnit(text) {
  const expand = (line) => line.replace(/%(.)/g, (_, next) => (next === '%' ? '%' : 'SPECIFIER'));
  const lines = (name) => [...expand(text).matchAll(new RegExp(`^${name}=(.*)`, 'gm'))].map(([, value]) => value);
  const command = lines('ExecStart')[0].replace(/\$(\$|\w+)/g, (_, next) => (next === '$' ? '$' : ''));
  const pairs = lines('Environment').map((line) => /(.*?)=(.*)/s.exec(JSON.parse(line)).slice(1));
  const env = { ...JSON.parse(process.env.MANAGER_ENV ?? '{}'), ...Object.fromEntries(pairs) };
  for (const name of lines('UnsetEnvironment')[0].split(' ')) delete env[name];
  return [JSON.parse(`[${command.replaceAll('" "', '","')}]`), env];
}

function readPlist(text) {
  if (/&(?!#\d+;)/.test(text)) throw new Error('The property list is not XML.');
  const texts = (part) =>
    part
      .match(/(?<=<(string|key)>)[^<]*(?=<\/\1>)/g)
      .map((each) => each.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)));
  const pairs = text.split('<dict>')[2].split('</dict>')[0].split('<key>').slice(1);
  return [texts(/<array>.*<\/array>/s.exec(text)[0]), Object.fromEntries(pairs.map((pair) => texts(`<key>${pair}`)))];
}

function start([command, env]) {
  // The shell outlives the signal to its group, and records the end.
  const script = 'trap : TERM; "$@"; : >"$0.$$.ended"';
  const child = spawn('/bin/sh', ['-c', script, STATE, ...command], { env, detached: true, stdio: 'ignore' });
  child.unref();
  state.pid = child.pid;
}

function stop() {
  if (isRunning()) process.kill(-state.pid, 'SIGTERM');
  while (isRunning()) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  state.pid = undefined;
}

const VERBS = {
  systemctl: {
    show: () =>
      console.log(`SubState=${isRunning() ? 'running' : 'dead'}\nUnitFileState=${state.file ? 'enabled' : ''}`),
    enable: () => Object.assign(state, { file: rest[0] }),
    disable: () => Object.assign(state, { file: undefined }),
    restart: () => start(readUnit(fs.readFileSync(state.file, 'utf8'))),
    stop,
  },
  launchctl: {
    'print-disabled': () => console.log('disabled services = {\n}'),
    print: () =>
      state.pid ? console.log(isRunning() ? `\tpid = ${state.pid}` : '\tstate = not running') : process.exit(113),
    enable() {},
    bootstrap: () => (state.pid ? process.exit(5) : start(readPlist(fs.readFileSync(rest[1], 'utf8')))),
    bootout: stop,
  },
};
VERBS[program][verb]();
fs.writeFileSync(STATE, JSON.stringify(state));
