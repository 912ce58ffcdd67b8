// What a sandbox can read: the system's own folders, and the toolchains that are installed elsewhere.
import { existsSync, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { toRelativePath } from '../../adviser/files.ts';
import type { Env } from '../../config/variables.ts';
import type { Config } from '../../core/config.ts';
import { listKeyFiles } from '../../core/own-secrets.ts';
import { realPath } from '../../evidence/workspace.ts';
import { isInstalled } from '../../launch/is-installed.ts';
import { CERTIFICATE_VARIABLES, TOOLCHAIN_VARIABLES } from './environment.ts';

/** Every other top-level folder is hidden, since a list of folders that hold secrets could never be complete. */
const SYSTEM_FOLDER = /^(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap|sys|proc|dev|System|Library|Applications|private)$/;
const SYSTEM_SECRETS = [
  ...['/etc/shadow', '/etc/shadow-', '/etc/environment', '/etc/ssh', '/etc/ssl/private', '/etc/kubernetes'],
  ...['/private/tmp', '/private/var/root', '/private/var/run', '/System/Volumes/Data/Users', '/Library/Keychains'],
];
const SYSTEM_TOOLCHAINS = ['/var/lib/gems', '/var/lib/ghc', '/var/lib/ca-certificates', '/home/linuxbrew/.linuxbrew'];

/** Each may name a credential, or a folder of them, that is kept outside the home folder. */
const CREDENTIAL_VARIABLE =
  /^(SSH_AUTH_SOCK|KUBECONFIG|DOCKER_CONFIG|GNUPGHOME|GH_CONFIG_DIR|AWS_CONFIG_FILE|CLOUDSDK_CONFIG|XDG_(CONFIG_HOME|RUNTIME_DIR))$|CREDENTIALS|(KEY|TOKEN|SECRET|PASS|PASSWORD)_?FILE$/;

/** Under the home folder. Each is narrow enough to leave out its tool's logins, such as .cargo/credentials.toml. */
const HOME_TOOLCHAINS = `
  .nvm .volta .fnm .nodenv .bun/bin .deno/bin .local/share/fnm .asdf .tool-versions .local/share/mise
  .pyenv .local/lib .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/pipx .local/share/pypoetry
  .rbenv .rvm .rustup .cargo/bin .cargo/env .sdkman/candidates .ghcup .opam .cache/ms-playwright`
  .trim()
  .split(/\s+/);

/** What the programs in a folder named bin load from beside it. */
const BESIDE_BIN = ['bin', 'lib', 'lib64', 'libexec', 'include', 'pyvenv.cfg'];
const MAX_LINK_HOPS = 10;

const contains = (folder: string, path: string) => toRelativePath(folder, path) !== undefined;

/** The real paths of those `paths` that are absolute and exist. */
export function resolveExisting(paths: (string | undefined)[]): string[] {
  const existing = paths.flatMap((path) => (path && isAbsolute(path) && existsSync(path) ? path : []));
  return [...new Set(existing.flatMap((path) => realPath(path) ?? []))];
}

/**
 * Resolves links, which may lie in a hidden folder, and drops relative entries, which would name the clone's own files.
 */
export const resolveSearchPath = (env: Env) => resolveExisting((env.PATH ?? '').split(delimiter));

/** The files that a program, or a folder of programs, needs. */
function listInstallation(path: string, folder: string): string[] {
  const packages = /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
  if (packages) return [packages];
  return basename(folder) === 'bin' ? BESIDE_BIN.map((name) => join(dirname(folder), name)) : [path];
}

/** The installation of a program, and of each link on the way to it. */
export function listProgramFiles(program: string): string[] {
  const files: string[] = [];
  let path = program;
  for (let hops = 0; hops < MAX_LINK_HOPS && existsSync(path); hops++) {
    files.push(...listInstallation(path, dirname(path)));
    if (!lstatSync(path).isSymbolicLink()) break;
    path = resolve(realPath(dirname(path)) ?? '/', readlinkSync(path));
  }
  return files;
}

function listLinkedPrograms(folder: string): string[] {
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return links.map(({ name }) => join(folder, name)).filter((path) => isInstalled(path, {}));
  } catch {
    // A PATH may name a file, or another user's folder.
    return [];
  }
}

export const listHomeToolchains = () => HOME_TOOLCHAINS.map((path) => join(homedir(), path));

export function listToolchains(env: Env): string[] {
  const folders = resolveSearchPath(env);
  return [
    ...SYSTEM_TOOLCHAINS,
    ...listHomeToolchains(),
    ...[...TOOLCHAIN_VARIABLES, ...CERTIFICATE_VARIABLES].flatMap((name) => env[name] ?? []),
    ...folders.flatMap((folder) => listInstallation(folder, folder)),
    ...new Set(folders.flatMap(listLinkedPrograms).flatMap(listProgramFiles)),
  ];
}

/** The settings, the store and the key files, wherever they are kept. */
export function listOwnFiles(config: Config): string[] {
  const { home, file, store } = config;
  const database = 'path' in store ? ['', '-wal', '-shm'].map((ending) => store.path + ending) : [];
  return resolveExisting([home, file, ...database, ...listKeyFiles(config)]);
}

/** `repository` is the user's checkout and git folder. `needed` are shown although they lie in a hidden folder. */
export function decideVisibility(config: Config, env: Env, repository: string[], needed: string[]) {
  const topFolders = readdirSync('/', { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !SYSTEM_FOLDER.test(entry.name))
    .map(({ name }) => `/${name}`);
  const credentials = Object.entries(env).flatMap(([name, value = '']) =>
    CREDENTIAL_VARIABLE.test(name) ? value.split(delimiter) : [],
  );
  const personal = resolveExisting([homedir(), tmpdir(), ...repository, ...listOwnFiles(config), ...credentials]);
  const hidden = resolveExisting([...topFolders, ...SYSTEM_SECRETS, ...personal]).filter((path) => path !== '/');
  // A checkout's own bin folder may be on the PATH. What lies beside it is the user's work in progress.
  const checkouts = resolveExisting(repository).filter((folder) => folder !== realPath(homedir()));
  const sources = checkouts.flatMap((folder) => BESIDE_BIN.map((name) => join(folder, name)));
  const installed = resolveExisting(listToolchains(env)).filter((path) => !sources.includes(path));
  // A PATH entry such as the home folder must not expose a whole hidden folder. Only `loop.read` may do that.
  const tools = [...installed, ...resolveExisting(needed)].filter(
    (path) => !hidden.some((other) => contains(path, other)),
  );
  const readable = [...tools, ...resolveExisting(config.loop.read)].filter((path) =>
    hidden.some((folder) => contains(folder, path)),
  );
  // Hiding a path in a folder that is hidden already would only show its name.
  const isCovered = (path: string) =>
    hidden.some((folder) => folder !== path && contains(folder, path)) &&
    !readable.some((folder) => contains(folder, path));
  return { hidden: hidden.filter((path) => !isCovered(path)), readable };
}

/** Whether every sandbox on this machine can read the path. */
export function isVisible(config: Config, env: Env, path: string): boolean {
  const { hidden, readable } = decideVisibility(config, env, [], []);
  const isIn = (folders: string[]) => folders.some((folder) => contains(folder, realPath(path) ?? path));
  return !isIn(hidden) || isIn(readable);
}
