// Writes a tiny Llama model with random weights, in llama.cpp's GGUF format.
// Each character is a token. It writes random lower-case letters, and stops only at a limit or a grammar's end.
import { writeFileSync } from 'node:fs';
import { seeded } from '../bench/random.ts';

const WIDTH = 32;
const HIDDEN = 64;
const ALIGNMENT = 32;
export const CALL_OPENING = '<tool_call>';
/** Where a grammar allows it, the second of each pair follows the first. */
const PAIRS = [
  [CALL_OPENING, '<0x0A>'],
  ['>', '<|im_end|>'],
];
const TOKEN_KINDS = { normal: 1, unknown: 2, control: 3, userDefined: 4, byte: 6 };
const VALUE_TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };

/** Like the templates of many real models, it refuses a system message that is not the first. */
const TEMPLATE = String.raw`
{%- if tools %}{{ '<|im_start|>system\n' }}{% for tool in tools %}{{ tool | tojson }}{% endfor %}{{ '<|im_end|>\n' }}{% endif %}
{%- for message in messages %}
  {%- if message.role == 'system' and not loop.first %}{{ raise_exception('A system message must be the first.') }}{% endif %}
  {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
  {%- for call in message.tool_calls or [] %}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' + (call.function.arguments | tojson) + '}\n</tool_call>' }}
  {%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`.trim();

const range = (length: number) => Array.from({ length }, (_, index) => index);
const TOKENS: [text: string, kind: number][] = [
  ['<unk>', TOKEN_KINDS.unknown],
  ['<|im_start|>', TOKEN_KINDS.control],
  ['<|im_end|>', TOKEN_KINDS.control],
  [CALL_OPENING, TOKEN_KINDS.userDefined],
  ['▁', TOKEN_KINDS.normal],
  ...range(256).map((byte) => [`<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`, TOKEN_KINDS.byte]),
  ...range(94).map((index) => [String.fromCharCode(33 + index), TOKEN_KINDS.normal]),
];

const bytesOf = (array: Uint32Array | Int32Array | Float32Array | BigUint64Array) => Buffer.from(array.buffer);
const uint64 = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)));
const encode = {
  uint32: (value: number) => bytesOf(Uint32Array.of(value)),
  int32: (value: number) => bytesOf(Int32Array.of(value)),
  float32: (value: number) => bytesOf(Float32Array.of(value)),
  bool: (value: boolean) => Buffer.of(Number(value)),
  string: (value: string) => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]),
};

function encodeEntry([key, type, value]): Buffer {
  const head = Array.isArray(value)
    ? [encode.uint32(VALUE_TYPES.array), encode.uint32(VALUE_TYPES[type]), uint64(value.length)]
    : [encode.uint32(VALUE_TYPES[type])];
  return Buffer.concat([encode.string(key), ...head, ...[value].flat().map(encode[type])]);
}

const pad = (bytes: Buffer) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

const METADATA = [
  ['general.architecture', 'string', 'llama'],
  ['llama.context_length', 'uint32', 131_072],
  ['llama.embedding_length', 'uint32', WIDTH],
  ['llama.feed_forward_length', 'uint32', HIDDEN],
  ['llama.block_count', 'uint32', 1],
  ['llama.attention.head_count', 'uint32', 1],
  ['llama.attention.layer_norm_rms_epsilon', 'float32', 1e-5],
  ['tokenizer.ggml.model', 'string', 'llama'],
  ['tokenizer.ggml.tokens', 'string', TOKENS.map(([text]) => text)],
  ['tokenizer.ggml.token_type', 'int32', TOKENS.map(([, kind]) => kind)],
  ['tokenizer.ggml.eos_token_id', 'uint32', 2],
  ['tokenizer.ggml.add_bos_token', 'bool', false],
  ['tokenizer.ggml.add_space_prefix', 'bool', false],
  ['tokenizer.chat_template', 'string', TEMPLATE],
];

/** Letters are by far the likeliest. Where a grammar forbids them, the end comes next, and white space last. */
function rateToken(token: number, biases: Record<string, number>): number {
  const [text, kind] = TOKENS[token];
  if (Object.hasOwn(biases, text)) return biases[text];
  if (/^[a-z]$/.test(text)) return 4;
  if (text === '<|im_end|>') return 0;
  return kind === TOKEN_KINDS.normal && text !== '▁' ? -2 : -4;
}

/** `biases` make single tokens more or less likely than the letters, which have 4. */
export function writeTinyModel(file: string, biases: Record<string, number> = {}): void {
  const random = seeded(1);
  const noise = () => (random() - 0.5) / 10;
  const tensor = (name: string, shape: number[], fill: (index: number) => number = noise) => ({
    name: `${name}.weight`,
    shape,
    data: pad(bytesOf(Float32Array.from(range(shape[0] * (shape[1] ?? 1)), (index) => fill(index)))),
  });
  // Every embedding starts with 1, so the first weight of an output row is that token's bias. Each pair has one more.
  const mark = (token: number, side: number, weight: number) =>
    PAIRS.map((pair) => (pair[side] === TOKENS[token][0] ? weight : 0));
  const table = (name: string, lead: (token: number) => number[]) =>
    tensor(name, [WIDTH, TOKENS.length], (index) => lead(Math.floor(index / WIDTH))[index % WIDTH] ?? noise());
  const tensors = [
    table('token_embd', (token) => [1, ...mark(token, 0, 1)]),
    table('output', (token) => [rateToken(token, biases), ...mark(token, 1, 24)]),
    ...['output_norm', 'blk.0.attn_norm', 'blk.0.ffn_norm'].map((name) => tensor(name, [WIDTH], () => 1)),
    ...['q', 'k', 'v', 'output'].map((name) => tensor(`blk.0.attn_${name}`, [WIDTH, WIDTH])),
    ...['gate', 'up'].map((name) => tensor(`blk.0.ffn_${name}`, [WIDTH, HIDDEN])),
    tensor('blk.0.ffn_down', [HIDDEN, WIDTH]),
  ];
  let offset = 0;
  const descriptions = tensors.flatMap(({ name, shape, data }) => {
    const start = offset;
    offset += data.length;
    // Type 0 is 32-bit floats.
    return [encode.string(name), encode.uint32(shape.length), ...shape.map(uint64), encode.uint32(0), uint64(start)];
  });
  const head = [Buffer.from('GGUF'), encode.uint32(3), uint64(tensors.length), uint64(METADATA.length)];
  const header = pad(Buffer.concat([...head, ...METADATA.map(encodeEntry), ...descriptions]));
  writeFileSync(file, Buffer.concat([header, ...tensors.map(({ data }) => data)]));
}
