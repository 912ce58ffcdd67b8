// Loads the bundle's files as `require` would, but keeps what V8 compiles of them for the command's next run.
// The cache lies inside the bundle's folder, so nobody can change it who could not change the code itself.
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { basename, dirname, join, sep } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');
const { crc32 } = require('node:zlib');

/**
 * These commands load each module on first use. A server loads all that it needs at its start, because an upgrade may
 * delete the files while it runs.
 */
const SHORT_LIVED_COMMAND = /^(hook|route|spark|status)(-|$)/;
const DEFERRABLE = /^(\.\/|(node:)?(crypto|child_process|net|module|fs\/promises|timers\/promises)$)/;
const SERVER_SAVE_DELAY_MS = 1000;

/** A saved script starts with two checksums: of its source, and of the code that follows. */
const HEAD_BYTES = 8;

function readSavedCode(file, sourceChecksum) {
  try {
    const bytes = fs.readFileSync(file);
    const code = bytes.subarray(HEAD_BYTES);
    // Of the source, V8 compares only the length. It does not check the code for damage, and would crash.
    return bytes.readUInt32LE(0) === sourceChecksum && bytes.readUInt32LE(4) === crc32(code) ? code : undefined;
  } catch {
    return undefined;
  }
}

function saveCode(bundleFolder, cacheFolder, scripts) {
  try {
    // A folder that root made could not be written by the bundle's owner.
    if (process.getuid && fs.statSync(bundleFolder).uid !== process.getuid()) return;
    fs.mkdirSync(cacheFolder, { recursive: true, mode: 0o755 });
    fs.accessSync(cacheFolder, fs.constants.W_OK);
    for (const { file, script, sourceChecksum } of scripts) {
      const bytes = Buffer.concat([Buffer.alloc(HEAD_BYTES), script.createCachedData()]);
      bytes.writeUInt32LE(sourceChecksum, 0);
      bytes.writeUInt32LE(crc32(bytes.subarray(HEAD_BYTES)), 4);
      // A file that is half written, or written by two at once, fails its checksum.
      fs.writeFileSync(file, bytes, { mode: 0o644 });
    }
  } catch {
    // A copy that cannot be written to only starts more slowly.
  }
}

/** Loads a module when one of its exports is first read. Without this, a hook and `route` take 35% to 50% more CPU. */
function loadLazily(load) {
  let exports;
  return new Proxy(
    {},
    {
      get(_, name) {
        exports ??= load();
        return exports[name];
      },
    },
  );
}

/** The exports of `entry`. Each command has a cache of its own, which holds just the functions that it calls. */
function loadBundle(entry, command) {
  const folder = dirname(entry);
  const name = /^[\w-]{1,40}$/.test(command) ? command : 'other';
  const isShortLived = SHORT_LIVED_COMMAND.test(name);
  const cacheFolder = join(folder, 'cache', `${name}-${process.version}-${process.arch}`);
  const requirePackage = createRequire(entry);
  const modules = new Map();
  const scripts = [];
  let isStale = false;

  function compile(filename) {
    const bytes = fs.readFileSync(filename);
    const sourceChecksum = crc32(bytes);
    const file = cacheFolder + sep + basename(filename, '.cjs');
    const source = `(function (exports, require, module, __filename, __dirname) {${bytes}\n})`;
    const script = new Script(source, { filename, cachedData: readSavedCode(file, sourceChecksum) });
    isStale ||= script.cachedDataRejected !== false;
    scripts.push({ file, script, sourceChecksum });
    return script.runInThisContext();
  }

  function load(id) {
    if (!id.startsWith('./')) return requirePackage(id);
    if (!modules.has(id)) {
      const module = { exports: {}, import: (path) => import(new URL(path, pathToFileURL(entry)).href) };
      const filename = join(folder, id);
      modules.set(id, module);
      compile(filename).call(module.exports, module.exports, requireInBundle, module, filename, folder);
    }
    return modules.get(id).exports;
  }

  function requireInBundle(id) {
    return isShortLived && DEFERRABLE.test(id) ? loadLazily(() => load(id)) : load(id);
  }

  function saveCache() {
    if (isStale) saveCode(folder, cacheFolder, scripts);
    isStale = false;
  }

  // A run that failed has left most of its functions uncompiled.
  process.once('exit', (code) => code === 0 && saveCache());
  // A server may be killed, and then never reaches the exit handler.
  if (!isShortLived) setTimeout(saveCache, SERVER_SAVE_DELAY_MS).unref();
  return load(`./${basename(entry)}`);
}

module.exports = { loadBundle };
