// The CPU that counting one request takes, beside that of parsing a small body, which the same request also pays.
import { loadConfig } from '../src/config/load.ts';
import type { Attempt, RequestRecord } from '../src/core/record.ts';
import { createMetrics } from '../src/monitoring/metrics.ts';
import { endTimeline, startTimeline, startWaiting, stopWaiting } from '../src/monitoring/timeline.ts';

const TIMES = 100_000;
const WAITS = 4;

const { catalogue } = loadConfig({ env: { TIERGATE_HOME: 'no-such-folder' } });
const metrics = createMetrics(() => catalogue);
const attempt: Attempt = {
  ...{ tier: 'sonnet', model: catalogue.tiers.sonnet?.id ?? '', outcome: 'ok', cost: 1e6, estimated: false, ms: 9 },
  usage: { input: 10, output: 200, cacheRead: 9000, cacheWrite5m: 300, cacheWrite1h: 0 },
  notes: [],
};
const record: RequestRecord = {
  ...{ id: 'req', at: 0, dialect: 'chat', agent: null, conversation: 'c', workspace: null, subagent: false },
  ...{ rule: 'default', skill: 'execute', reasons: [], outcome: 'ok', attempts: [attempt] },
};
const provider = { name: 'anthropic', baseUrl: '' };

function countOne(): void {
  const timeline = startTimeline(record.id);
  timeline.record = record;
  timeline.stream = true;
  for (let wait = 0; wait < WAITS; wait++) {
    startWaiting(timeline);
    stopWaiting(timeline);
  }
  timeline.attempts.push({ ...attempt, recordId: 'req', provider, maxOutput: 1, stream: true, startMs: 0, endMs: 9 });
  endTimeline(timeline);
  metrics.count(timeline);
}

function cpuMicroseconds(work: () => unknown): number {
  const before = process.cpuUsage();
  for (let time = 0; time < TIMES; time++) work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / TIMES;
}

const body = JSON.stringify({ model: 'auto', messages: [{ role: 'user', content: 'word '.repeat(200) }] });
const [counting, parsing] = [cpuMicroseconds(countOne), cpuMicroseconds(() => JSON.parse(body))];
console.log(
  `counting a request: ${counting.toFixed(1)} µs of CPU, ${(counting / parsing).toFixed(1)} × parsing 1 KB of JSON`,
);
