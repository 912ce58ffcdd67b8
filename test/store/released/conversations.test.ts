// conversations-5.json was made by running the release with SQLite format 5, so it is never edited or made again. It
// has that store's memory, the history that each client held, and the last prompt that went upstream for it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { postMessages, recorded } from '../../simulators/requests.ts';
import { agent, WIRES } from '../../support/clients.ts';
import { startProxy } from '../../support/proxy.ts';

const made = JSON.parse(readFileSync(join(import.meta.dirname, 'conversations-5.json'), 'utf8'));
const WANTED = { routed: 'medium', chat: 'medium', pinned: 'low' };

/** The entries are stored without their expiry, which goes by the real clock. */
function restoreMemory(home) {
  const db = new Database(join(home, 'tiergate.db'));
  const insert = db.prepare('INSERT INTO memory (key, value) VALUES (?, ?)');
  for (const { key, value } of made.memory) insert.run(key, JSON.stringify({ value: JSON.parse(value).value }));
  db.close();
}

test.each(made.conversations)(
  'the $name conversation of that release changes its effort, and keeps its cache and thinking',
  async ({ name, wire, options, history, lastPrompt }) => {
    const proxy = await startProxy({ clock: { now: () => made.at + 60_000 } });
    await proxy.restart(() => restoreMemory(proxy.home));
    const { usage, effort } = await recorded(proxy.claude, postMessages(proxy.claude, lastPrompt, options.headers));
    expect(proxy.claude.rejections).toEqual([]);
    expect([effort === WANTED[name], usage.cache_creation_input_tokens > 0]).toEqual([false, true]);

    const client = agent(proxy, { ...options, wire: WIRES.find((one) => one.name === wire), tools: [] });
    client.history.push(...history);
    await client.say('Add a flag. Done when the tests pass.');
    await client.say('Add another flag. Done when the tests pass.');
    const [, first, second] = proxy.claude.calls;
    expect([first.effort, first.thinkingRead, second.thinkingRead]).toEqual([WANTED[name], 2, 3]);
    expect([first.usage.cache_read_input_tokens, proxy.claude.rejections]).toEqual([
      usage.cache_creation_input_tokens,
      [],
    ]);
  },
);
