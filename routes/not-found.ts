// What to tell a client that asks for a route which tiergate does not serve.

const USE_PROVIDER = "Give that feature the provider's own address and key in your client, or turn it off.";
const USE_CHAT =
  "Use POST /v1/chat/completions: set the client's API type to Chat, or turn off its legacy completions setting.";

/** The first that matches a path is used. */
const ADVICE: [path: RegExp, advice: string][] = [
  [
    /\/(?:embeddings|embed|rerank)$|:(?:embedContent|batchEmbedContents)$/,
    `tiergate serves no embeddings or reranking, which clients use to index code. ${USE_PROVIDER}`,
  ],
  [
    /(?<!\/chat)\/completions$|\/v1\/complete$/,
    `tiergate serves no text completions. ${USE_CHAT} For autocomplete, use the provider directly.`,
  ],
  [/^\/api\/(?:chat|generate|tags|show)$/, "That is Ollama's API. Set the client's provider to OpenAI-compatible."],
  [
    /^(?:\/v1)?\/responses\/./,
    'Of the Responses API, only POST /v1/responses is served. Continue a response with `previous_response_id`.',
  ],
  [
    /^(?:\/v1(?:\/messages)?)?\/batches\b/,
    'tiergate serves no batches. Send each request by itself, or use the provider directly.',
  ],
  [
    /^(?:\/upload)?(?:\/v1(?:beta)?)?\/(?:files|uploads)\b/,
    "tiergate stores no files. Put the file's content in the request.",
  ],
  [
    /^(?:\/v1(?:beta)?)?\/(?:images|audio|videos|moderations|realtime|assistants|threads|vector_stores|fine_tuning|cachedContents)\b/,
    `tiergate serves only conversations with a model. ${USE_PROVIDER}`,
  ],
];
const CHECK_BASE_URL = "An Anthropic client's base URL ends at the port, and an OpenAI client's in /v1.";

export function explainNotFound(method: string, path: string): string {
  const advice = ADVICE.find(([pattern]) => pattern.test(path))?.[1] ?? CHECK_BASE_URL;
  return `There is no ${method} ${path.slice(0, 200)}. ${advice}`;
}
