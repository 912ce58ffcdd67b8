// How providers say that a prompt does not fit the model's context. Few of them have a code for it.

/** Only the start of a message is searched, since the rest may quote the prompt. */
const MAX_SEARCHED_CHARS = 1000;

const OVERFLOW_CODES = new Set([
  'context_length_exceeded',
  'context_window_exceeded',
  'model_context_window_exceeded',
  'exceed_context_size_error',
]);

const OVERFLOW_MESSAGES = [
  // Claude, Ollama, Z.ai
  /prompt (?:is )?too long|`max_tokens` exceed context limit/i,
  // OpenAI, vLLM, DeepSeek, OpenRouter, Mistral
  /maximum context length|context[_ ]length[_ ]exceeded/i,
  // OpenAI's newer models, llama.cpp, Ollama, Together, LM Studio, vLLM
  /(?:exceeds?|(?:longer|greater) than) (?:the )?(?:model's |available |max(?:imum)? )*(?:context (?:window|length|size)|model length)/i,
  // Kimi
  /exceeded model token limit/i,
  // Bedrock
  /input is too long|too many input tokens\. max/i,
  // Gemini
  /input token count.{0,40}exceeds the maximum/i,
  // xAI
  /maximum prompt length is \d/i,
  // Groq, Cerebras
  /reduce the length of the messages/i,
  // MiniMax
  /context window exceeds limit/i,
  // Alibaba
  /range of input length should be/i,
  // Copilot, OpenAI
  /(?:prompt token count of \d+|input tokens) exceeds? the (?:configured )?limit/i,
  // Text Generation Inference
  /`inputs` (?:tokens \+ `max_new_tokens` must be <=|must have less than)/,
  // SGLang
  /exceeds the maximum allowed (?:input )?length/i,
];

/** Whether an upstream's error says that the prompt is too long. `names` are its code and its type. */
export function reportsOverflow(message: string | undefined, names: unknown[]): boolean {
  if (names.some((name) => typeof name === 'string' && OVERFLOW_CODES.has(name))) return true;
  return (
    message !== undefined && OVERFLOW_MESSAGES.some((wording) => wording.test(message.slice(0, MAX_SEARCHED_CHARS)))
  );
}
