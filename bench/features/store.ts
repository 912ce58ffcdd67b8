// The reports, the dashboard's polls and a request, on a full store.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messagesWire } from '../../test/support/clients.ts';
import type { Json } from '../../test/support/simulator-types.ts';
import { startAnthropic } from '../../test/support/simulators.ts';
import { start, tiergate } from '../overhead/servers.ts';
import { count, type Feature, type Group, time } from './feature.ts';
import { openFilledStore } from './filled-store.ts';
import { openConversation } from './proxy.ts';
import { KEYS } from './team.ts';
import { createUser } from './user.ts';

const POLL_RUNS = 7;

export const store: Group = async (setup) => {
  const requests = setup.requests * setup.scale;
  const input = count(requests, 'records');
  const { env, totalUsd, oldest, newest, countSince } = await openFilledStore(setup, requests);
  const user = createUser({ env });
  const upstream = await startAnthropic({ apiKey: null });
  setup.defer(upstream.close);
  const program = tiergate(upstream.url);
  writeFileSync(join(env.TIERGATE_HOME, 'tiergate.yaml'), program.settings ?? '');

  // The server is started after the commands, since it would compare the records with the baseline in the background.
  let starting: ReturnType<typeof start> | undefined;
  const serve = () => (starting ??= start({ ...program, env: { ...program.env, ...env } }));
  setup.defer(async () => (await starting)?.stop());

  async function get(path: string): Promise<Json> {
    const response = await fetch(`${(await serve()).url}/tiergate/${path}`);
    assert.equal(response.status, 200);
    return response.json();
  }
  /** To the end of the records, as the page goes on until it has a result. */
  async function search(words: string, until = ''): Promise<string[]> {
    const { conversations, next } = await get(`conversations?search=${words}${until && `&until=${until}`}`);
    const found = conversations.map(({ conversation }: Json) => conversation);
    return next ? [...found, ...(await search(words, next))] : found;
  }

  const feature = (name: string, act: () => Promise<Json>, check: (data: Json) => void, runs?: Feature['runs']) => ({
    name,
    input,
    runs,
    run: () => time(act, check),
  });
  const command = (line: string, check: (data: Json) => void) => feature(line, () => user.json(line.split(' ')), check);
  const poll = (path: string, check: (data: Json) => void) =>
    feature(`GET ${path.replace(newest.conversation, 'ID')}`, () => get(path), check, POLL_RUNS);
  const hasAll = (report: Json) =>
    assert.deepEqual([report.requests, report.totalUsd, report.baseline.actualUsd], [requests, totalUsd, totalUsd]);
  const hasPeriod = (report: Json) => assert.equal(report.requests, countSince(report.since));
  const hasTurns = ({ total }: Json) => assert.ok(total.turns > 0 && total.usd < totalUsd);
  const startsWithNewest = ([first]: Json[]) => assert.equal(first.conversation, newest.conversation);

  return [
    { ...command('cost --since 90d', hasAll), name: 'cost --since 90d, the first time', runs: 'once' },
    command('cost', hasPeriod),
    command('cost --since 90d', hasAll),
    command('cost --since 90d --by hour', hasAll),
    command(`cost --since 90d --key ${KEYS[0]?.name}`, (report) =>
      assert.deepEqual(Object.keys(report.byKey), [KEYS[0]?.name]),
    ),
    command('outcomes', hasTurns),
    command('outcomes --since 90d', ({ total }) => assert.equal(total.usd, totalUsd)),
    command('log', startsWithNewest),
    poll('requests?limit=50', startsWithNewest),
    poll(`requests?limit=300&conversation=${newest.conversation}`, startsWithNewest),
    poll('conversations?limit=8', ({ conversations }) => startsWithNewest(conversations)),
    poll('cost', hasPeriod),
    poll('overview', ({ workspaces }) => assert.ok(workspaces.length > 0)),
    poll('trend?days=30', ({ periods }) => assert.equal(periods.length, 30)),
    poll('outcomes', hasTurns),
    feature(
      'search, the oldest conversation',
      () => search(oldest.conversation),
      (found) => assert.deepEqual(found, [oldest.conversation]),
    ),
    feature(
      'search, no match',
      () => search('no-such-thing'),
      (found) => assert.deepEqual(found, []),
    ),
    {
      name: 'a small request',
      input,
      runs: 31,
      run: async () => openConversation(await serve(), upstream, messagesWire, user.home, 0)(),
    },
  ];
};
