// A Messages upstream: node mock.js PORT WORKSPACE. It shares the cores with what is measured, so it never parses a body.
import { createServer, type ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { CUE_START, type Cue, contentOf, LONG, type Said, SHORT, type StepKind, slowStepOf, stepOf } from './script.ts';

const PACE_MS = 5;
const HELD_PACE_MS = 1000;
const SLOW = { waitMs: 500, paceMs: 25, callFragments: 10 };
const MIN_HISTORY_BYTES = 100_000;
const VERDICT = { words: ['{"intent":"debug","difficulty":"normal"}'] };
const [port, workspace = ''] = process.argv.slice(2);

interface Call {
  response: ServerResponse;
  model: string;
  stream: boolean;
  bytes: number;
  details: string[];
}

const event = (type: string, fields?: object) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const delta = (index: number, fields: object) => event('content_block_delta', { index, delta: fields });
const block = (index: number, content_block: object, deltas: object[]) => [
  event('content_block_start', { index, content_block }),
  ...deltas.map((fields) => delta(index, fields)),
  event('content_block_stop', { index }),
];

function framesOf({ thinking, words, call }: Said, callFragments = 1): string[] {
  let index = 0;
  const thought = thinking && [
    { type: 'thinking_delta', thinking: thinking.thinking },
    { type: 'signature_delta', signature: thinking.signature },
  ];
  const texts = words.map((text) => ({ type: 'text_delta', text }));
  const json = JSON.stringify(call?.input ?? {});
  const cutAt = (fragment: number) => Math.floor((fragment * json.length) / callFragments);
  const input = Array.from({ length: callFragments }, (_, fragment) => ({
    type: 'input_json_delta',
    partial_json: json.slice(cutAt(fragment), cutAt(fragment + 1)),
  }));
  return [
    ...(thought ? block(index++, { type: 'thinking', thinking: '', signature: '' }, thought) : []),
    ...(texts.length > 0 ? block(index++, { type: 'text', text: '' }, texts) : []),
    ...(call ? block(index, { type: 'tool_use', ...call, input: {} }, input) : []),
  ];
}
const SHORT_FRAMES = framesOf(SHORT);
const LONG_FRAMES = framesOf(LONG);
const FIRST_WORDS = SHORT_FRAMES.slice(0, 4).join('');
const ERROR = { error: { type: 'api_error', message: 'The mock was told to fail.' } };

function messageOf({ model, bytes }: Call, content: object[], stop_reason: string | null) {
  const tokens = Math.ceil(bytes / 5);
  const fresh = Math.min(tokens, 1000);
  const usage = { input_tokens: fresh, cache_read_input_tokens: tokens - fresh, output_tokens: stop_reason ? 100 : 1 };
  return {
    id: 'msg_mock',
    type: 'message',
    role: 'assistant',
    model,
    content,
    stop_reason,
    stop_sequence: null,
    usage,
  };
}

function json(response: ServerResponse, status: number, body: object): void {
  response.statusCode = status;
  response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
}

function begin(call: Call, frames = ''): void {
  call.response.writeHead(200, { 'content-type': 'text/event-stream' });
  call.response.write(event('message_start', { message: messageOf(call, [], null) }) + frames);
}

const ending = (stop_reason: string) =>
  event('message_delta', { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: 100 } }) +
  event('message_stop');

async function say(call: Call, said: Said, frames: string[], paceMs = 0, stop = said.call ? 'tool_use' : 'end_turn') {
  if (!call.stream) return json(call.response, 200, messageOf(call, contentOf(said), stop));
  begin(call);
  for (const frame of frames) {
    if (call.response.destroyed) return;
    call.response.write(frame);
    if (paceMs) await sleep(paceMs);
  }
  call.response.end(ending(stop));
}

let releases = 0;
let answering = 0;
let judged = 0;

/** A word a second, until GET /release. */
async function hold(call: Call): Promise<void> {
  const before = releases;
  let sent = 2;
  begin(call, LONG_FRAMES.slice(0, sent).join(''));
  while (releases === before && !call.response.destroyed) {
    call.response.write(LONG_FRAMES[sent++] ?? '');
    await sleep(HELD_PACE_MS);
  }
  call.response.end(LONG_FRAMES.slice(sent).join('') + ending('end_turn'));
}

/** As a provider answers: late, a little at a time, and with no word on how long it keeps a connection. */
async function answerSlowly(call: Call): Promise<void> {
  const [tag = '', step, kind, connection] = call.details;
  call.response.setHeader('connection', 'keep-alive');
  if (connection === 'keep-open') call.response.setHeader('keep-alive', 'timeout=600');
  await sleep(SLOW.waitMs);
  // The judge's question has the cue too, since it quotes the person's message. It has no history.
  if (call.bytes < MIN_HISTORY_BYTES) {
    judged++;
    return say(call, VERDICT, framesOf(VERDICT));
  }
  const said = slowStepOf(workspace, tag, Number(step), kind as StepKind);
  const [opening = '', firstToken, ...rest] = framesOf(said, SLOW.callFragments);
  return say(call, said, [opening + firstToken, ...rest], SLOW.paceMs);
}

const HANDLERS: Record<Cue, (call: Call) => unknown> = {
  text: (call) => say(call, SHORT, SHORT_FRAMES),
  step(call) {
    const said = stepOf(workspace, call.details[0] ?? '', Number(call.details[1]));
    return say(call, said, framesOf(said));
  },
  slow: answerSlowly,
  burst: (call) => say(call, LONG, LONG_FRAMES),
  paced: (call) => say(call, LONG, LONG_FRAMES, PACE_MS),
  held: hold,
  silent() {},
  stall: (call) => call.stream && begin(call, FIRST_WORDS),
  refuse: (call) => say(call, { words: [] }, [], 0, 'refusal'),
  'refuse-late': (call) => say(call, SHORT, SHORT_FRAMES, 1, 'refusal'),
  'error-late'(call) {
    if (!call.stream) return json(call.response, 500, { type: 'error', ...ERROR });
    begin(call, FIRST_WORDS);
    call.response.end(event('error', ERROR));
  },
  cut(call) {
    if (call.stream) begin(call, FIRST_WORDS);
    setTimeout(() => call.response.destroy(), PACE_MS);
  },
  status: ({ response, details }) => json(response, Number(details[0]), { type: 'error', ...ERROR }),
};

function answer(body: Buffer, response: ServerResponse): void {
  const between = (at: number, start: string, end: string) =>
    at < 0 ? undefined : body.toString('latin1', at + start.length, body.indexOf(end, at + start.length));
  const [name = 'text', ...details] = between(body.lastIndexOf(CUE_START), CUE_START, ']]')?.split(' ') ?? [];
  const model = between(body.indexOf('"model":"'), '"model":"', '"') ?? '';
  HANDLERS[name as Cue]({ response, model, stream: body.includes('"stream":true'), bytes: body.length, details });
}

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  if (request.method === 'GET') {
    if (request.url === '/release') releases++;
    if (request.url === '/close-idle') server.closeIdleConnections();
    return json(response, 200, { answering, judged });
  }
  answering++;
  response.on('close', () => answering--);
  const chunks: Buffer[] = [];
  request.on('data', (chunk) => chunks.push(chunk)).on('end', () => answer(Buffer.concat(chunks), response));
});
server.listen({ port: Number(port), host: '127.0.0.1', backlog: 4096 });
