import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { StoreError } from '../../src/lib/errors.ts';
import { createMemory } from '../../src/memory/snapshots.ts';
import { attempt, open, place, rawDatabase, record, storePath, totalCost } from './fixtures.ts';

function existingFile(content) {
  const path = storePath();
  mkdirSync(dirname(path));
  writeFileSync(path, content);
  return path;
}

describe('opening', () => {
  test.skipIf(process.platform === 'win32')('everything it creates is private', async () => {
    const path = storePath();
    await place(await open(path), 1);
    const entries = ['.', ...readdirSync(dirname(path), { recursive: true })];
    expect(entries).toContain('tiergate.db-wal');
    for (const entry of entries) {
      const stat = statSync(join(dirname(path), entry));
      expect(stat.mode & 0o777, entry).toBe(stat.isDirectory() ? 0o700 : 0o600);
    }
  });

  test('a folder that cannot be made is named, with the fix', async () => {
    const blocker = existingFile('');
    const error = await open(join(blocker, 'home', 'tiergate.db')).catch((error) => error);
    expect(error).toBeInstanceOf(StoreError);
    expect(error.message).toMatch(/ENOTDIR.*set TIERGATE_HOME/);
  });

  test.each([1, 100, 9000])('a damaged file of %i bytes is reported and left alone', async (size) => {
    const path = existingFile('x'.repeat(size));
    await expect(open(path)).rejects.toThrow(/is damaged.*backup/);
    expect(readFileSync(path, 'utf8')).toBe('x'.repeat(size));
  });

  test("another program's database is left alone", async () => {
    const path = existingFile('');
    rawDatabase(path).exec('CREATE TABLE recipes (name)');
    const before = readFileSync(path);
    await expect(open(path)).rejects.toThrow(/another program/);
    expect(readFileSync(path)).toEqual(before);
  });

  test('a file from a newer version is refused', async () => {
    const path = storePath();
    await (await open(path)).close();
    rawDatabase(path).exec('PRAGMA user_version = 999');
    await expect(open(path)).rejects.toThrow(/newer tiergate.*Upgrade/);
  });
});

describe('a store of format 2', () => {
  const DAY_OF_RECORDS = { since: Date.parse('2026-12-20'), until: Date.parse('2026-12-21') };
  const sumOf = (rows, field) => rows.reduce((sum, row) => sum + row[field], 0);

  function released() {
    const path = existingFile('');
    const db = rawDatabase(path);
    db.exec(readFileSync(new URL('format-2.sql', import.meta.url), 'utf8'));
    return { path, db };
  }

  test('opens whole', async () => {
    const { path, db } = released();
    db.exec('UPDATE memory SET expires = NULL');
    const store = await open(path);
    for (const rows of Object.values(await store.spend(DAY_OF_RECORDS))) {
      const fields = ['cost', 'requests', 'input', 'output', 'refusals', 'refusedCost'];
      expect(fields.map((field) => sumOf(rows, field))).toEqual([19_400_000, 2, 4000, 210, 1, 8_400_000]);
    }
    expect((await store.spend(DAY_OF_RECORDS)).byKind).toContainEqual(
      expect.objectContaining({ tier: 'fable', skill: 'plan', workspace: 'shop', cost: 8_400_000, refusals: 1 }),
    );
    expect(await store.requests({ limit: 9, conversation: 'c1' })).toMatchObject([{ skill: 'plan' }]);
    expect(await store.balances(['daily/2026-12-20'])).toEqual([{ spent: 19_400_000, held: 0, raised: 0 }]);
    expect(await store.workState('shop')).toMatchObject({ phase: 'planned' });
    const [snapshot] = await createMemory(store.memory).snapshots(['asked:99c9e8c17d362b46b505950e5a90e2e1']);
    expect(snapshot).toMatchObject({ conversation: 'c1' });
  });

  test('still counts what a server of that version writes after the upgrade', async () => {
    const { path, db } = released();
    const store = await open(path);
    db.exec(`INSERT INTO tallies VALUES (${DAY_OF_RECORDS.since}, 'opus', 'm', '', '', 600000, 0, 1, 1, 1, 0, 0, 0, 0, 0)
      ON CONFLICT (slot, tier, model, skill, workspace) DO UPDATE SET cost = tallies.cost + excluded.cost`);
    expect(await totalCost(store)).toBe(20_000_000);
  });
});

describe('errors', () => {
  test('nothing is held in a file that has been replaced, until it is put back', async () => {
    const path = storePath();
    const store = await open(path);
    renameSync(path, `${path}.moved`);
    writeFileSync(path, '');
    await expect(place(store, 1)).rejects.toThrow(/replaced.*Put it back/);
    renameSync(`${path}.moved`, path);
    await place(store, 1);
    expect(await store.balances(['a'])).toEqual([{ spent: 0, held: 1, raised: 0 }]);
  });

  test('writes wait for a lock without blocking the process, and keep their order', async () => {
    const path = storePath();
    const store = await open(path);
    const other = rawDatabase(path);
    other.exec('BEGIN IMMEDIATE');
    const first = store.memory.set('k', 1);
    await sleep(40);
    other.exec('COMMIT');
    await Promise.all([store.memory.set('k', 2), first]);
    expect(await store.memory.get('k')).toBe(2);
  });

  test('check fails while the store cannot be written, and once it is deleted', async () => {
    const path = storePath();
    const store = await open(path);
    const other = rawDatabase(path);
    other.exec("CREATE TRIGGER broken BEFORE UPDATE ON health BEGIN SELECT RAISE(FAIL, 'no writes'); END");
    other.exec("CREATE TRIGGER full BEFORE INSERT ON holds BEGIN SELECT RAISE(FAIL, 'no writes'); END");
    await expect(place(store, 1)).rejects.toThrow(StoreError);
    await expect(store.check()).rejects.toThrow(/no writes/);
    other.exec('DROP TRIGGER broken; DROP TRIGGER full');
    await vi.waitFor(store.check, { timeout: 9000 });
    rmSync(path);
    await expect(store.check()).rejects.toThrow(/deleted/);
  });

  test('a hold swept because its lock file was deleted is corrected when it settles', async () => {
    const path = storePath();
    const store = await open(path);
    const request = record();
    const hold = await place(store, 5e9, request);
    rmSync(`${path}-holders`, { recursive: true });
    expect(await (await open(path)).balances(['a'])).toEqual([{ spent: 5e9, held: 0, raised: 0 }]);
    await store.settle(hold, { ...request, attempts: [attempt(1)] });
    expect(await store.balances(['a'])).toEqual([{ spent: 1e9, held: 0, raised: 0 }]);
    expect(await totalCost(store)).toBe(1e9);
  });
});
