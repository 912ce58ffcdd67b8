// What someone with a copy of the store's files, or of the log, can read.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { decrypt, deriveEntryKey, encrypt } from '../../src/lib/encryption.ts';
import { digest } from '../../src/lib/hash.ts';
import { openStore } from '../../src/store/open.ts';
import { scratchHome } from '../support/cli.ts';
import { agent, chatWire } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';
import { askPostgres, ENGINES, scratchStore, settingsOf } from '../support/stores.ts';

const released = (name) => readFileSync(join(import.meta.dirname, 'released', name), 'utf8');

function bytesIn(folder) {
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ name }) => readFileSync(join(folder, name), 'latin1')).join('\n');
}

test('a stored response is readable only with its id, which is in neither the store nor the log', async () => {
  const proxy = await startProxy();
  proxy.claude.next({ text: 'Noted: vermilion.' });
  const respond = async (body) => (await proxy.post('/v1/responses', { model: 'sonnet', ...body })).json();
  const first = await respond({ input: 'My colour is heliotrope.' });
  const second = await respond({ previous_response_id: first.id, input: 'My number is eleventy.' });
  await proxy.get(`/v1/responses/${second.id}`);
  await proxy.restart();
  await respond({ previous_response_id: second.id, input: 'Say both.' });
  expect(JSON.stringify(proxy.claude.calls[2].body)).toMatch(/heliotrope.*vermilion.*eleventy/);

  const ids = [first, second].map(({ id }) => /^resp_([\da-f]{32})$/.exec(id)[1]);
  const readable = bytesIn(proxy.home) + proxy.logged.join();
  expect(readable).toContain('claude-sonnet');
  for (const text of ['heliotrope', 'vermilion', 'eleventy', ...ids]) expect(readable.includes(text), text).toBe(false);
});

test("thinking and schemas are not readable, not even with the session's id", async () => {
  const session = { 'x-tiergate-conversation': 'one' };
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ text: '{}' });
  const schema = { type: 'object', properties: { vermilion: { $ref: '#' } } };
  const body = { response_format: { type: 'json_schema', json_schema: { name: 'x', schema } } };
  const client = agent(proxy, { wire: chatWire, headers: session, body });
  await client.say('Fix the crash');
  await client.say('Go on');
  const [question, answer] = proxy.claude.calls[1].body.messages;
  const { signature } = answer.content.find(({ type }) => type === 'thinking');
  expect(JSON.stringify(question)).toContain('vermilion');
  for (const text of [signature, 'vermilion']) expect(bytesIn(proxy.home).includes(text), text).toBe(false);

  const key = deriveEntryKey(`thread:${digest('one', '')}`);
  const db = new Database(join(proxy.home, 'tiergate.db'));
  const [row] = db.prepare('SELECT value FROM memory WHERE key = ?').all(JSON.stringify(key.id));
  db.close();
  const thread = decrypt(key, JSON.parse(row.value).value);
  expect(thread).toContain('"conversation":"one"');
  expect(thread).not.toMatch(/"(at|text|thinkingFrom)":"(text:)?[\da-f]{32}"/);
});

const OLD_PASSWORD = `hunter${2}`;
const OLD_CHECK = `make test DB_PASS=${OLD_PASSWORD}`;
const OLD_PLAN = { value: { transcript: { messages: [{ content: `1: db:\n2:   password: ${OLD_PASSWORD}` }] } } };

/** A released store with a password in a check's name, a consult and a plan. */
function withPasswords(dump, memoryTable) {
  const edited = released(dump)
    .replaceAll('"name":"npm test"', `"name":"${OLD_CHECK}"`)
    .replace('Should total use reduce or a loop?', `Why does ${OLD_CHECK} fail?`);
  return `${edited}\nINSERT INTO ${memoryTable} (key, value) VALUES ('"plan/kept/old"', '${JSON.stringify(OLD_PLAN)}');`;
}
const CLEAR = new RegExp(`heliotrope|Skill contract|resp_[\\da-f]{32}|${OLD_PASSWORD}|long expired`);

test('an upgrade leaves nothing readable in the SQLite file, its free pages or its log', async () => {
  const folder = scratchHome();
  const path = join(folder, 'old.db');
  const old = new Database(path);
  old.exec('PRAGMA journal_mode = WAL');
  old.exec(withPasswords('sqlite-4.sql', 'memory'));
  old.exec(`INSERT INTO memory VALUES ('"response:gone"', 1, '${'long expired '.repeat(5000)}');
    DELETE FROM memory WHERE expires = 1`);
  const count = () => old.prepare('SELECT count(*) AS n FROM memory').all()[0].n;
  const before = count();

  const store = await openStore(settingsOf(path));
  expect(count()).toBe(before);
  expect((await store.workState('/srv/app')).checks).toMatchObject([{ name: 'make test DB_PASS=***' }]);
  const [{ content }] = (await store.memory.get('plan/kept/old')).transcript.messages;
  expect(content).toBe('1: db:\n2:   password: [password removed]');
  expect(CLEAR.exec(bytesIn(folder))?.[0]).toBeUndefined();
  await store.close();
  old.close();
});

test.runIf(ENGINES.includes('postgres'))('an upgrade leaves nothing readable in PostgreSQL', async () => {
  const url = await scratchStore('postgres');
  await askPostgres(url, withPasswords('postgres-2.sql', 'tiergate.memory'));
  await (await openStore(settingsOf(url))).close();
  await askPostgres(url, 'CHECKPOINT');
  const files = await askPostgres(
    url,
    `SELECT encode(pg_read_binary_file(pg_relation_filepath(oid)), 'escape') AS bytes FROM pg_class
     WHERE relkind IN ('r', 'i') AND relnamespace = 'tiergate'::regnamespace`,
  );
  const bytes = JSON.stringify(files);
  expect(bytes).toContain('DB_PASS=***');
  expect(CLEAR.exec(bytes)?.[0]).toBeUndefined();
});

test('the same entry is never encrypted with the same nonce', () => {
  const key = deriveEntryKey('name');
  const encrypted = Array.from({ length: 1000 }, () => encrypt(key, 'text'));
  expect(new Set(encrypted).size).toBe(1000);
  expect(new Set(encrypted.map((one) => decrypt(key, one)))).toEqual(new Set(['text']));
});
