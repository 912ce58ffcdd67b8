// conversations-N.json was made by running the release with SQLite format N, so it is never edited or made again. It
// has that store's memory, the history that each client held, and the last prompt that went upstream for it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { postMessages, recorded } from '../../simulators/requests.ts';
import { agent, extendsPrompt, WIRES } from '../../support/clients.ts';
import { startProxy } from '../../support/proxy.ts';

const load = (name) => JSON.parse(readFileSync(join(import.meta.dirname, name), 'utf8'));
const made = load('conversations-5.json');
const tagged = load('conversations-6.json');
const WANTED = { routed: 'medium', chat: 'medium', pinned: 'low' };

/** The entries are stored without their expiry, which goes by the real clock. */
function restoreMemory(home, { memory } = made) {
  const db = new Database(join(home, 'tiergate.db'));
  const insert = db.prepare('INSERT INTO memory (key, value) VALUES (?, ?)');
  for (const { key, value } of memory) insert.run(key, JSON.stringify({ value: JSON.parse(value).value }));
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

// The release with format 6 took pasted markup and results that come as text for the person's words, and hashed them.
test.each(tagged.conversations)(
  'the conversation with $name goes on under its id, with all that was added to its prompt',
  async ({ id, wire, options, history, lastPrompt }) => {
    const proxy = await startProxy({ clock: { now: () => tagged.at + 60_000 } });
    await proxy.restart(() => restoreMemory(proxy.home, tagged));
    const system = 'You are a coding agent.';
    const client = agent(proxy, { ...options, system, wire: WIRES.find((one) => one.name === wire) });
    client.history.push(...history);
    for (const words of ['Add a flag', 'Add another flag']) {
      await client.say(words);
      expect((await proxy.last()).conversation).toBe(id);
      expect(extendsPrompt(lastPrompt, proxy.claude.calls.at(-1).body)).toBe(true);
    }
  },
);
