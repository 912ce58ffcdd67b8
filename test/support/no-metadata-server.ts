// Cloud credential libraries ask the machine's metadata server when they find no other credentials. This setup file
// turns that off in every test, and in every process that a test starts, even with an environment of its own.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';

const OFF = { AWS_EC2_METADATA_DISABLED: 'true', METADATA_SERVER_DETECTION: 'none' };
const PATCHED = Symbol.for('tiergate.noMetadataServer');

Object.assign(process.env, OFF);

// Test files share a worker, and this file runs before each of them.
if (!childProcess[PATCHED]) {
  childProcess[PATCHED] = true;
  // Every asynchronous way to start a process ends in this method.
  const { prototype } = childProcess.ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const others = options.envPairs.filter((pair) => !(pair.split('=')[0] in OFF));
    return spawn.call(this, {
      ...options,
      envPairs: [...others, ...Object.entries(OFF).map((pair) => pair.join('='))],
    });
  };
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    const run = childProcess[name];
    childProcess[name] = (...args) =>
      run(...args.map((arg) => (arg?.env ? { ...arg, env: { ...arg.env, ...OFF } } : arg)));
  }
  syncBuiltinESMExports();
}
