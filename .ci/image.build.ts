// Carries out a Dockerfile with no container engine. Each stage gets a folder that stands for its `/`, and this
// machine's Node stands for the base image. Whatever is not understood fails, so that no step is passed over.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, delimiter, join, posix, relative } from 'node:path';

/** Root plays the image's user `node` as nobody, so that permissions count. Anyone else plays it as themselves. */
const NODE_USER =
  process.getuid() === 0 ? { uid: 65534, gid: 65534 } : { uid: process.getuid(), gid: process.getgid() };

function linesOf(file: string): string[] {
  const lines = readFileSync(file, 'utf8')
    .replace(/^\s*#.*\n/gm, '')
    .replaceAll('\\\n', ' ')
    .split('\n');
  return lines.map((line) => line.trim()).filter(Boolean);
}

/** The last line that names a path, or a folder above it, decides. */
function ignoredBy(file: string): (path: string) => boolean {
  const rules = linesOf(file).map((line) => {
    if (!/^!?[\w.*-]+$/.test(line)) throw new Error(`Only names at the top level are understood, not ${line}`);
    const name = line.replace('!', '').replaceAll('.', '\\.').replaceAll('*', '[^/]*');
    return { ignores: !line.startsWith('!'), pattern: new RegExp(`^${name}(/|$)`) };
  });
  return (path) => rules.findLast(({ pattern }) => pattern.test(path))?.ignores ?? false;
}

function newStage(root: string, base: string) {
  if (!/^node:\d+/.test(base)) throw new Error(`Only a node image can be stood in for, not ${base}`);
  for (const folder of ['usr/local/bin', 'tmp']) mkdirSync(join(root, folder), { recursive: true });
  cpSync(process.execPath, join(root, 'usr/local/bin/node'));
  const stage = {
    workdir: '/',
    env: { PATH: [join(root, 'usr/local/bin'), process.env.PATH].join(delimiter), TMPDIR: join(root, 'tmp') },
    user: {},
    ports: [],
    commands: { ENTRYPOINT: [], CMD: [], HEALTHCHECK: [] },
    /** Where a path of the image is on this machine. */
    at: (path: string) => join(root, posix.resolve(stage.workdir, path)),
    mapped: (word: string) => (word.startsWith('/') ? stage.at(word) : word),
  };
  return stage;
}

function run(stage, script: string): void {
  if (/\.\.|[~$`'"<>\\]|=\//.test(script)) throw new Error(`Cannot keep this inside the scratch folder: ${script}`);
  const mapped = script
    .replace(/\/[^\s;&|]*|[^\s;&|]+/g, (word) => (word.startsWith('/') ? `'${stage.at(word)}'` : word))
    .replace('-o node -g node', `-o ${NODE_USER.uid} -g ${NODE_USER.gid}`);
  // npm uses this machine's cache, which holds the locked packages since they were installed for the clone.
  const env = { ...process.env, NODE_ENV: undefined, ...stage.env };
  execFileSync('sh', ['-c', mapped], { cwd: stage.at('.'), env, stdio: 'inherit', ...stage.user });
}

function copy(stage, words: string[], sourceAt: (path: string) => string): void {
  const target = words.at(-1);
  for (const source of words.slice(0, -1).map(sourceAt)) {
    const into = target.endsWith('/') && !statSync(source).isDirectory() ? basename(source) : '';
    cpSync(source, join(stage.at(target), into), { recursive: true, verbatimSymlinks: true });
  }
}

/** Returns the last stage. */
export function buildImage(project: string, scratch: string) {
  const context = join(scratch, 'context');
  const ignored = ignoredBy(join(project, '.dockerignore'));
  cpSync(project, context, {
    recursive: true,
    filter: (path) => path === project || !ignored(relative(project, path)),
  });

  const stages = new Map();
  let stage: ReturnType<typeof newStage>;
  for (const line of linesOf(join(project, 'Dockerfile'))) {
    const [instruction, ...words] = line.split(/\s+/);
    const rest = line.slice(instruction.length).trim();
    switch (instruction) {
      case 'FROM':
        stage = newStage(join(scratch, `stage-${stages.size}`), words[0]);
        stages.set(words[2] ?? String(stages.size), stage);
        break;
      case 'WORKDIR':
        stage.workdir = posix.resolve(stage.workdir, rest);
        mkdirSync(stage.at('.'), { recursive: true });
        break;
      case 'COPY': {
        const from = /^--from=(.+)/.exec(words[0])?.[1];
        if (from) copy(stage, words.slice(1), (path) => stages.get(from).at(posix.resolve('/', path)));
        else copy(stage, words, (path) => join(context, path));
        break;
      }
      case 'RUN':
        run(stage, rest);
        break;
      case 'ENV':
        for (const [name, value] of words.map((word) => word.split('='))) stage.env[name] = stage.mapped(value);
        break;
      case 'USER':
        if (rest !== 'node') throw new Error(`The base image has no user ${rest}`);
        stage.user = NODE_USER;
        break;
      case 'VOLUME':
        mkdirSync(stage.at(rest), { recursive: true });
        break;
      case 'EXPOSE':
        stage.ports.push(...words);
        break;
      case 'ENTRYPOINT':
      case 'CMD':
      case 'HEALTHCHECK':
        stage.commands[instruction] = JSON.parse(rest.replace(/^(--\S+\s+)*CMD/, '')).map(stage.mapped);
        break;
      default:
        throw new Error(`This instruction is not understood: ${line}`);
    }
  }
  return stage;
}
