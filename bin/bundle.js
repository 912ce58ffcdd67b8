// Loads the bundle's files as `require` would, but keeps what V8 compiles of them for the command's next run.
// The cache lies inside the bundle's folder, so nobody can change it who could not change the code itself.
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { basename, dirname, join } = require('node:path');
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

/** A cache is a line of JSON, which gives the length and checksum of each script's code, and then the code. */
function readCache(file) {
  try {
    const bytes = fs.readFileSync(file);
    let end = bytes.indexOf('\n') + 1;
    const lengths = JSON.parse(bytes.toString('utf8', 0, end));
    const codes = new Map();
    for (const [key, length, checksum] of lengths) {
      end += length;
      codes.set(key, { code: bytes.subarray(end - length, end), checksum });
    }
    return codes;
  } catch {
    return new Map();
  }
}

function writeCache(file, cached, scripts) {
  const temporaryFile = `${file}.${process.pid}`;
  try {
    // A folder that root made could not be written by the bundle's owner.
    if (process.getuid && fs.statSync(dirname(dirname(file))).uid !== process.getuid()) return;
    fs.mkdirSync(dirname(file), { recursive: true, mode: 0o755 });
    fs.accessSync(dirname(file), fs.constants.W_OK);
    const codes = new Map(cached);
    for (const [key, script] of scripts) {
      const code = script.createCachedData();
      codes.set(key, { code, checksum: crc32(code) });
    }
    const head = JSON.stringify([...codes].map(([key, { code, checksum }]) => [key, code.length, checksum]));
    const bytes = Buffer.concat([Buffer.from(`${head}\n`), ...[...codes.values()].map(({ code }) => code)]);
    fs.writeFileSync(temporaryFile, bytes, { flag: 'wx', mode: 0o644, flush: true });
    fs.renameSync(temporaryFile, file);
  } catch {
    // A copy that cannot be written to only starts more slowly.
    if (fs.existsSync(temporaryFile)) fs.unlinkSync(temporaryFile);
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
  const cacheFile = join(folder, 'cache', `${name}-${process.version}-${process.arch}`);
  const cached = readCache(cacheFile);
  const requirePackage = createRequire(entry);
  const modules = new Map();
  const scripts = new Map();
  let isStale = false;

  function compile(filename) {
    const bytes = fs.readFileSync(filename);
    // Of the source, V8 compares only the length.
    const key = `${basename(filename)} ${crc32(bytes)}`;
    const source = `(function (exports, require, module, __filename, __dirname) {${bytes}\n})`;
    const saved = cached.get(key);
    // V8 does not check what it is given for damage, and would crash.
    const cachedData = saved && crc32(saved.code) === saved.checksum ? saved.code : undefined;
    const script = new Script(source, { filename, cachedData });
    isStale ||= script.cachedDataRejected !== false;
    scripts.set(key, script);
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
    if (isStale) writeCache(cacheFile, cached, scripts);
    isStale = false;
  }

  // A run that failed has left most of its functions uncompiled.
  process.once('exit', (code) => code === 0 && saveCache());
  // A server may be killed, and then never reaches the exit handler.
  if (!isShortLived) setTimeout(saveCache, SERVER_SAVE_DELAY_MS).unref();
  return load(`./${basename(entry)}`);
}

module.exports = { loadBundle };
