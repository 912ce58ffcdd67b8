// One conversation, moved from provider to provider.
import { expect, onTestFinished, test } from 'vitest';
import { agent, WIRES } from '../support/clients.ts';
import { NEON, startGoogle } from '../support/gemini/proxy.ts';
import { OPENROUTER_KEY, startOpenRouter } from '../support/openrouter.ts';
import { OPUS, SMALL, startProxy } from '../support/proxy.ts';
import { SOL, startOpenAIProvider } from '../support/responses/proxy.ts';
import { startResponses } from '../support/simulators.ts';
import { NAMES, startCloud, stubCloudVariables } from './rig.ts';

const READ = { text: 'Reading.', calls: [{ name: 'read', input: { path: 'a.js' } }] };

/** Every provider's simulator, by the model that it serves. The opus tier lists them all. */
async function startAll() {
  const clouds = await Promise.all(NAMES.map((use) => startCloud(use)));
  const [google, openai, openrouter, second] = await Promise.all([
    startGoogle(),
    startOpenAIProvider(),
    startOpenRouter(),
    startResponses({ apiKey: 'sk-test-second' }),
  ]);
  onTestFinished(() => Promise.all([openrouter.close(), second.close()]).then(() => {}));
  const parts = [...clouds, google, openai];
  const env = Object.assign(
    { OPENROUTER_API_KEY: OPENROUTER_KEY, SECOND_KEY: 'sk-test-second' },
    ...parts.map((part) => part.env),
  );
  stubCloudVariables(env);
  const providers = Object.assign(
    {
      openrouter: { baseUrl: `${openrouter.url}/api/v1` },
      second: { api: 'openai-responses', baseUrl: second.url, apiKeyEnv: 'SECOND_KEY' },
    },
    ...parts.map(({ settings }) => settings.providers),
  );
  providers.openai.api = 'openai-responses';
  const others = {
    ...Object.fromEntries(NAMES.map((use, index) => [`${OPUS}@${use}`, clouds[index].cloud])),
    [`${OPUS}@openrouter`]: openrouter,
    [SOL]: openai.openai,
    [`${SOL}@second`]: second,
    [NEON]: google.gemini,
  };
  const opus = [OPUS, ...Object.keys(others), SMALL];
  const proxy = await startProxy({ settings: { providers, tiers: { opus } }, env });
  return { proxy, simulators: { [OPUS]: proxy.claude, ...others, [SMALL]: proxy.host } };
}

const OPAQUE = /"(?:signature|encrypted_content|thoughtSignature)":"(?!skip_thought)([^"]+)"/g;
/** Claude's hosts take each other's thinking. Any other provider takes only its own. */
const toFamily = (id) => (id.startsWith('claude-') ? 'claude' : id);

test.each(WIRES)('a $name client fails over through every provider in the middle of its work', async (wire) => {
  const { proxy, simulators } = await startAll();
  const client = agent(proxy, { wire, model: 'opus' });
  const makers = new Map();
  for (const [index, [id, simulator]] of Object.entries(simulators).entries()) {
    simulator.respond = () => READ;
    for (const step of [0, 1]) {
      const answer = await (index + step === 0 ? client.say('Fix the bug') : client.report());
      expect([answer.header('model'), answer.stop]).toEqual([id, 'calls']);
      const call = simulator.calls.at(-1);
      expect((await proxy.last()).costUsd).toBeCloseTo(call.costUsd, 5);
      for (const [, value] of call.text.matchAll(OPAQUE)) {
        // A value is first seen on its way back to the provider that made it.
        makers.set(value, makers.get(value) ?? toFamily(id));
        expect([id, makers.get(value)]).toEqual([id, toFamily(id)]);
      }
    }
    if (id !== SMALL) expect([id, simulator.calls.at(-1).thinkingRead > 0]).toEqual([id, true]);
    expect([id, simulator.rejections]).toEqual([id, []]);
    simulator.respond = () => ({ status: 503 });
  }
});

test.each(WIRES)('a $name client that changes its model gives each provider its own reasoning back', async (wire) => {
  const { proxy, simulators } = await startAll();
  const ids = [`${OPUS}@bedrock`, NEON, `${SOL}@second`, SMALL];
  const client = agent(proxy, { wire, stream: false }).type('Fix the bug');
  for (const round of [0, 1]) {
    for (const id of ids) {
      client.options.model = id;
      simulators[id].next(READ);
      const answer = await (client.history.length === 1 ? client.send() : client.report());
      expect([answer.header('model'), answer.stop, simulators[id].rejections]).toEqual([id, 'calls', []]);
      const { thinkingRead, text } = simulators[id].calls.at(-1);
      const expected = id === SMALL ? 0 : round;
      expect([id, thinkingRead, [...text.matchAll(OPAQUE)].length]).toEqual([id, expected, expected]);
    }
  }
});
