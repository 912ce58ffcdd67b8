// Each cloud's simulator takes what Anthropic's SDK for that cloud sends, and is read correctly by it.
import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { AnthropicFoundry } from '@anthropic-ai/foundry-sdk';
import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { GoogleAuth } from 'google-auth-library';
import { describe, expect, it, onTestFinished } from 'vitest';
import { scratchHome } from '../support/cli.ts';
import { AWS_KEY, BEDROCK_KEY, startBedrock } from '../support/clouds/bedrock.ts';
import { ENTRA_TOKEN, FOUNDRY_KEY, startFoundry } from '../support/clouds/foundry.ts';
import { PROJECT, startVertex, writeGoogleCredentials } from '../support/clouds/vertex.ts';

const OPUS = 'claude-opus-5-6';
const hello = { max_tokens: 2000, messages: [{ role: 'user', content: 'Hello' }] };
const signed = { awsAccessKey: AWS_KEY.id, awsSecretKey: AWS_KEY.secret, awsSessionToken: AWS_KEY.sessionToken };

async function started(start, options?) {
  const simulator = await start(options);
  onTestFinished(() => simulator.close());
  return simulator;
}

async function bedrock(auth, options?) {
  const simulator = await started(startBedrock, options);
  const settings = { baseURL: simulator.url, awsRegion: 'us-east-1', apiKey: null, maxRetries: 0 };
  return { simulator, client: new AnthropicBedrock({ ...settings, ...auth }), model: `global.anthropic.${OPUS}` };
}

async function vertex(region = 'global') {
  const simulator = await started(startVertex);
  const googleAuth = new GoogleAuth({
    keyFile: writeGoogleCredentials(scratchHome(), simulator.url),
    projectId: PROJECT,
    scopes: 'https://www.googleapis.com/auth/cloud-platform',
  });
  const settings = { baseURL: `${simulator.url}/v1`, region, projectId: PROJECT, googleAuth, maxRetries: 0 };
  return { simulator, client: new AnthropicVertex(settings), model: OPUS };
}

async function foundry(auth) {
  const simulator = await started(startFoundry);
  const client = new AnthropicFoundry({ baseURL: `${simulator.url}/anthropic/`, maxRetries: 0, ...auth });
  return { simulator, client, model: OPUS };
}

describe.each([
  ['Bedrock with a signature', () => bedrock(signed)],
  ['Bedrock with an API key', () => bedrock({ apiKey: BEDROCK_KEY })],
  ['Vertex', () => vertex()],
  ['Foundry with an API key', () => foundry({ apiKey: FOUNDRY_KEY })],
  ['Foundry with an Entra token', () => foundry({ azureADTokenProvider: async () => ENTRA_TOKEN })],
])('%s', (_name, connect) => {
  it('streams thinking, text and a call, and takes them back in a request that is not streamed', async () => {
    const { simulator, client, model } = await connect();
    const tools = [{ name: 'read', input_schema: { type: 'object' } }];
    const request = { ...hello, model, tools, betas: ['context-management-2025-06-27'], context_management: {} };
    simulator.next({ text: ['Grüße, ', '世界'], calls: [{ name: 'read', input: { path: 'a' } }], split: 50 });
    const first = await client.beta.messages.stream(request).finalMessage();
    expect(first.content).toMatchObject(simulator.calls[0].content);
    expect(first.content.map(({ type }) => type)).toEqual(['thinking', 'text', 'tool_use']);
    expect(first).toMatchObject({ stop_reason: 'tool_use', usage: simulator.calls[0].usage });

    const result = { role: 'user', content: [{ type: 'tool_result', tool_use_id: first.content[2].id, content: 'x' }] };
    const messages = [...hello.messages, { role: 'assistant', content: first.content }, result];
    const second = await client.beta.messages.create({ ...request, messages });
    expect(second.content.at(-1)).toMatchObject({ text: 'ok' });
    expect(simulator.calls[1].thinkingRead).toBe(1);
  });

  it('counts tokens', async () => {
    const { client, model } = await connect();
    const { input_tokens } = await client.messages.countTokens({ model, messages: hello.messages });
    expect(input_tokens).toBe((await client.messages.create({ ...hello, model })).usage.input_tokens);
  });

  it('reports an error as a status, and in the middle of a stream', async () => {
    const { simulator, client, model } = await connect();
    simulator.next({ status: 429 }, { text: 'So', errorEvent: { type: 'overloaded_error', message: 'Busy' } });
    await expect(client.messages.create({ ...hello, model })).rejects.toMatchObject({ status: 429 });
    await expect(client.messages.stream({ ...hello, model }).finalMessage()).rejects.toThrow('Busy');
  });

  it('rejects a beta and a field that the cloud lacks', async () => {
    const { simulator, client, model } = await connect();
    for (const extra of [{ betas: ['advisor-tool-2026-03-01'] }, { inference_geo: 'us' }]) {
      await expect(client.beta.messages.create({ ...hello, model, ...extra })).rejects.toMatchObject({ status: 400 });
    }
    expect(simulator.calls).toEqual([]);
  });
});

it.each([
  [{ awsSecretKey: 'another' }, 'does not match'],
  [{ awsSessionToken: 'another' }, 'is invalid'],
  [{ awsRegion: 'us-west-2' }, 'valid region'],
  [{ apiKey: 'another' }, 'API Key'],
  [{ fetch: (url, init) => fetch(url, { ...init, body: init.body.replace('Hello', 'Hallo') }) }, 'does not match'],
])('Bedrock rejects a request made with %o', async (change, message) => {
  const { client, model } = await bedrock({ ...signed, ...change });
  await expect(client.messages.create({ ...hello, model })).rejects.toThrow(new RegExp(`^403 .*${message}`));
});

it('Bedrock verifies the signature of a path that holds an ARN', async () => {
  const model = 'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc';
  const { client } = await bedrock(signed, { aliases: { [model]: OPUS } });
  expect((await client.messages.create({ ...hello, model })).model).toBe(OPUS);
});

it('Bedrock and Vertex bill a tenth more away from their global endpoints', async () => {
  const bills = [];
  const [aws, global, europe] = [await bedrock(signed), await vertex(), await vertex('eu')];
  for (const { simulator, client, model } of [aws, { ...aws, model: `us.anthropic.${OPUS}` }, global, europe]) {
    await client.messages.create({ ...hello, model });
    bills.push(simulator.calls.at(-1).costUsd);
  }
  expect(bills.map((usd) => usd / bills[0])).toEqual([1, expect.closeTo(1.1), 1, expect.closeTo(1.1)]);
});
