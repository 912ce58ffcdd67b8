// The Gemini simulator against Google's own SDK, so that it is more than our opinion of the API.
import { GoogleGenAI } from '@google/genai';
import { describe, expect, test } from 'vitest';
import { PDF, PNG } from '../support/histories.ts';
import { startGemini } from '../support/simulators.ts';
import { shared } from './requests.ts';

const gemini = shared(await startGemini());
const connect = (apiKey) => new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: gemini.url } });
const google = connect('test-gemini-key');
const model = 'gemini-4-hydrogen';
const words = 'añ雪🙂';
const config = {
  systemInstruction: 'Be brief. '.repeat(2000),
  maxOutputTokens: 500,
  stopSequences: ['END'],
  thinkingConfig: { thinkingLevel: 'LOW', includeThoughts: true },
  toolConfig: { functionCallingConfig: { mode: 'VALIDATED' } },
  tools: [
    {
      functionDeclarations: [
        { name: 'write', parametersJsonSchema: { type: 'object', properties: { words: { type: 'string' } } } },
        { name: 'list', parameters: { type: 'object', properties: { path: { type: 'string' } } } },
      ],
    },
  ],
};

describe.each([true, false])('stream: %s', (stream) => {
  async function send(chat, message) {
    const chunks = [];
    if (stream) for await (const chunk of await chat.sendMessageStream({ message })) chunks.push(chunk);
    else chunks.push(await chat.sendMessage({ message }));
    const parts = chunks.flatMap((chunk) => chunk.candidates?.[0].content.parts ?? []);
    const join = (thought) => parts.map((part) => (part.thought === thought && part.text) || '').join('');
    const calls = chunks.flatMap((chunk) => chunk.functionCalls ?? []);
    return { text: join(undefined), thoughts: join(true), calls, last: chunks.at(-1) };
  }

  test.each([{}, { split: 1 }, { framing: 'one-write' }])('the SDK runs a signed tool loop over %j', async (wire) => {
    const chat = google.chats.create({ model, config });
    gemini.next({ text: [...words], calls: [{ name: 'write', input: { words } }, { name: 'list' }], ...wire });
    const first = await send(chat, [{ text: 'hi' }, { inlineData: { mimeType: 'application/pdf', data: PDF } }]);
    expect(first).toMatchObject({
      text: words,
      thoughts: 'Let me think.',
      calls: [{ name: 'write', args: { words } }, { name: 'list' }],
      last: { candidates: [{ finishReason: 'STOP' }], usageMetadata: { thoughtsTokenCount: 4 } },
    });
    const parts = [{ inlineData: { mimeType: 'image/png', data: PNG } }];
    const results = first.calls.map(({ id, name }) => ({
      functionResponse: { id, name, response: { output: 'ok' }, parts },
    }));
    const second = await send(chat, results);
    expect(second.last.usageMetadata.cachedContentTokenCount).toBe(first.last.usageMetadata.promptTokenCount);
    await send(chat, 'Thanks');
    expect(gemini.calls.map(({ thinkingRead }) => thinkingRead)).toEqual([0, 1, 2]);
  });

  test.each([
    [{ refuse: true }, { promptFeedback: { blockReason: 'PROHIBITED_CONTENT' } }],
    [{ refuse: true, text: 'Well' }, { candidates: [{ finishReason: 'SAFETY' }] }],
    [{ partialCall: { name: 'write', json: '{"wo' } }, { candidates: [{ finishReason: 'MALFORMED_FUNCTION_CALL' }] }],
    [{ text: 'long '.repeat(500) }, { candidates: [{ finishReason: 'MAX_TOKENS' }] }],
  ])('the SDK reads ending %#', async (reply, ending) => {
    gemini.next(reply);
    expect((await send(google.chats.create({ model, config }), 'hi')).last).toMatchObject(ending);
  });
});

test('the SDK counts tokens, lists models, asks for JSON and reads errors', async () => {
  expect((await google.models.countTokens({ model, contents: 'four'.repeat(5) })).totalTokens).toBe(5);
  expect((await google.models.list()).page.map(({ name }) => name)).toContain(`models/${model}`);
  const json = { responseMimeType: 'application/json', responseJsonSchema: { type: 'object' } };
  expect((await google.models.generateContent({ model, contents: 'hi', config: json })).text).toBe('ok');
  gemini.next({ status: 429 });
  await expect(google.models.generateContent({ model, contents: 'hi' })).rejects.toMatchObject({ status: 429 });
  await expect(connect('wrong').models.list()).rejects.toThrow('API_KEY_INVALID');
});

const asked = { role: 'user', parts: [{ text: 'hi' }] };
const called = (thoughtSignature) => ({ role: 'model', parts: [{ functionCall: { name: 'list' }, thoughtSignature }] });
const answered = (...more) => ({
  role: 'user',
  parts: [{ functionResponse: { name: 'list', response: {} } }, ...more],
});
const SKIP = 'skip_thought_signature_validator';

test.each([
  ['missing a thought_signature', [asked, called(undefined), answered()]],
  ['Corrupted thought signature', [asked, called('c2lnbmVk'), answered()]],
  ['ending with a model turn', [asked, called(SKIP), answered({ text: 'And this' })]],
  ['number of function response parts', [asked, called(SKIP), asked]],
  ['comes immediately after a user turn', [called(SKIP), answered()]],
  ['Unsupported MIME type', [{ role: 'user', parts: [{ inlineData: { mimeType: 'image/gif', data: PNG } }] }]],
])('it rejects: %s', async (message, contents) => {
  await expect(google.models.generateContent({ model, contents })).rejects.toThrow(message);
});

test('it bills thoughts as output, and cached tokens at their own price', async () => {
  const usage = {
    promptTokenCount: 3e6,
    cachedContentTokenCount: 2e6,
    candidatesTokenCount: 1e6,
    thoughtsTokenCount: 1e6,
  };
  gemini.next({ usage });
  await google.models.generateContent({ model, contents: 'hi' });
  expect(gemini.billedUsd()).toBe(1.5 + 0.15 + 15);
});
