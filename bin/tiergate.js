#!/usr/bin/env node
// CommonJS, like the bundle, because Node's loader of ES modules takes longer to start than some hooks take to run.
const { existsSync } = require('node:fs');
const { join } = require('node:path');
const { loadBundle } = require('./bundle.js');

const args = process.argv.slice(2);
// Hooks run on every tool use, so they skip loading the other commands and their parser.
const isHook = args[0] === 'hook' && !args.includes('--help') && !args.includes('-h');
const entry = join(__dirname, '..', 'dist', 'cli', isHook ? 'hook.cjs' : 'main.cjs');

// Without these, a step of a 400 KB conversation takes about 30% more CPU (the `messages` benchmark).
const SERVER_FLAGS = [
  // V8 would let the heap grow to four times what is in use.
  '--heap-growing-percent=75',
  // It would begin each full collection 16 MB short of that limit, which for a small heap is nearly at once.
  '--incremental-marking-hard-trigger=95',
  // It would optimise undici's parser at the first reply, which takes 35 MB that is not always given back.
  '--wasm-tiering-budget=200000000',
];
const SERVER_MODULES = [
  'child_process',
  'crypto',
  'fs/promises',
  'http',
  'http2',
  'perf_hooks',
  'tls',
  'worker_threads',
];
if (args[0] === 'serve' || args[0] === 'router') {
  // Compiled code is valid for one set of flags. Node's own is for the default set, and the bundle's is for this one.
  for (const name of SERVER_MODULES) require(`node:${name}`);
  // Node loads the classes of `fetch`, which Hono uses, when one is first read.
  void Response;
  require('node:v8').setFlagsFromString(SERVER_FLAGS.join(' '));
}

if (existsSync(entry)) {
  const { hook, main } = loadBundle(entry, args.slice(0, isHook ? 2 : 1).join('-'));
  (isHook ? hook(args.slice(1)) : main(args)).then((code) => {
    process.exitCode = code;
  });
} else {
  const root = join(__dirname, '..');
  const fix = existsSync(join(root, 'scripts'))
    ? `Run \`npm install\` and \`npm run build\` in ${root}.`
    : 'npm builds it from git with a script. Install it again without --ignore-scripts, or from a file made by `npm pack`.';
  console.error(`tiergate: this copy has not been built. ${fix}`);
  // From a hook, 2 would block the agent.
  process.exitCode = isHook ? 1 : 2;
}
