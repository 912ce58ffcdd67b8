import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildProgram } from '../../src/cli/main.ts';
import { loadConfig } from '../../src/config/load.ts';
import { VERSION } from '../../src/lib/package.ts';
import { runCli, scratchHome, spawnCli } from '../support/cli.ts';

describe('the command line', () => {
  it('prints help and changes nothing when given no arguments', async () => {
    const home = scratchHome();
    expect(await runCli([], { home })).toEqual({
      code: 0,
      stderr: '',
      stdout: expect.stringContaining('serve|router'),
    });
    expect(readdirSync(home)).toEqual([]);
  });

  it('lists the everyday commands in its help, and every command with --all', async () => {
    const listCommands = async (...args) => (await runCli(args)).stdout.match(/(?<=^ {2})[a-z][a-z-]*/gm);
    expect(await listCommands('--help')).toEqual([
      'run',
      'serve',
      'route',
      'cost',
      'replay',
      'status',
      'install',
      'doctor',
    ]);
    expect((await runCli(['--help'])).stdout).toContain('tiergate help --all');
    const all = buildProgram(() => {}).commands.map((command) => command.name());
    expect(await listCommands('help', '--all')).toEqual(expect.arrayContaining(all));
    expect((await runCli(['help', 'tick'])).stdout).toContain('--dry-run');
  });

  it('prints its version', async () => {
    expect((await runCli(['--version'])).stdout).toBe(`${VERSION}\n`);
  });

  it.each([
    ['cots', 'Did you mean cost?'],
    ['compots', 'Did you mean compost?'],
    ['cost --by colour', 'Allowed choices'],
    ['route x --config /absent.yaml', 'Cannot read /absent.yaml'],
  ])('exits 2 for `%s`', async (line, message) => {
    expect(await runCli(line.split(' '))).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  });

  it('is quiet when its reader has gone', async () => {
    const { child, exited } = spawnCli(['--help']);
    child.stdout.destroy();
    expect(await exited).toMatchObject({ code: 0, stderr: '' });
  });
});

describe('route', () => {
  it("explains a decision with no key or store, and ignores the working directory's settings", async () => {
    const home = scratchHome();
    const cwd = scratchHome('tiers: { fable: claude-fable-5 }');
    const { stdout } = await runCli(['route', 'Plan', 'the migration to Postgres'], { home, cwd });
    expect(stdout).toMatch(/^tier +fable\nmodel +claude-fable-5-2\n/);
    expect(readdirSync(home)).toEqual([]);
  });

  it('reads standard input, also as PowerShell writes it', async () => {
    const input = Buffer.from('\ufeffPlan the migration to Postgres\r\n', 'utf16le');
    const { stdout } = await runCli(['route', '-', '--json-v1'], { input });
    expect(JSON.parse(stdout)).toMatchObject({ schemaVersion: 1, command: 'route', data: { rule: 'decision' } });
  });

  it.each([
    [' \n', 'The text is empty'],
    ['x'.repeat(11), 'longer than 10 bytes'],
  ])('refuses the input %j', async (input, message) => {
    const result = await runCli(['route', '-'], { input, env: { TIERGATE_MAX_BODY_BYTES: '10' } });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

describe('init', () => {
  it('writes a private starter that loads as the defaults, and never overwrites', async () => {
    const home = join(scratchHome(), 'new');
    const file = join(home, 'tiergate.yaml');
    const load = () => loadConfig({ env: { TIERGATE_HOME: home } });
    const inForce = ({ file, catalogue, ...config }) => ({ ...config, tiers: catalogue.tiers });
    const defaults = inForce(load());

    expect((await runCli(['init'], { home })).stdout).toContain(`Wrote ${file}`);
    expect(statSync(home).mode & 0o777).toBe(0o700);
    expect(inForce(load())).toEqual(defaults);

    const starter = readFileSync(file, 'utf8');
    const uncommented = (text) => text.replace(/^ {2}# /gm, '  ');
    writeFileSync(file, uncommented(starter.replace(/ {2}## For example:\n( {2}#.*\n)+/g, '')));
    expect(inForce(load())).toEqual(defaults);

    writeFileSync(file, uncommented(starter));
    expect(JSON.parse((await runCli(['init', '--json'], { home })).stdout)).toEqual({
      home,
      written: [],
      kept: [file],
    });
    expect(load().catalogue.models.get('my-model').provider.name).toBe('local');
  });

  it('says so when the home cannot be written', async () => {
    const result = await runCli(['init'], { home: join(scratchHome(''), 'tiergate.yaml', 'home') });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('Set TIERGATE_HOME') });
  });
});
