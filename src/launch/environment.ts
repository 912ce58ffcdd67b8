import { AGENTS } from '../agents/index.ts';
import type { Env } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { listProviderKeys } from '../core/own-secrets.ts';

/** Removed from every child process, as are the key variables of the agents and of the configured and shipped providers. */
const PROVIDER_KEY_VARIABLES = [
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'ANTHROPIC_AWS_API_KEY',
  'ANTHROPIC_FOUNDRY_API_KEY',
  'ANTHROPIC_FOUNDRY_AUTH_TOKEN',
  'AWS_BEARER_TOKEN_BEDROCK',
  'AZURE_OPENAI_API_KEY',
  'CEREBRAS_API_KEY',
  'DASHSCOPE_API_KEY',
  'DEEPSEEK_API_KEY',
  'FIREWORKS_API_KEY',
  'GEMINI_API_KEY',
  'GOOGLE_API_KEY',
  'GOOGLE_GENERATIVE_AI_API_KEY',
  'GROQ_API_KEY',
  'MISTRAL_API_KEY',
  'MOONSHOT_API_KEY',
  'OPENAI_API_KEY',
  'OPENROUTER_API_KEY',
  'TOGETHER_API_KEY',
  'XAI_API_KEY',
];
const OWN_SECRETS = /^(?:TIERGATE|FABLE)_(?:PROXY_AUTH_TOKEN|UPSTREAM_AUTH_TOKEN|STORE_URL|RUN_TOKEN)$/;
/** A shorter key, such as a local server's `none`, could be any variable's value by chance. */
const MIN_KEY_LENGTH = 16;
const LOOPBACK = ['127.0.0.1', 'localhost', '::1'];

/** Both spellings get the same list, because programs differ in which they read. */
function withLoopbackBypass(env: Env): Env {
  const listed = [env.NO_PROXY, env.no_proxy].flatMap((list) => list?.split(/[\s,]+/) ?? []).filter(Boolean);
  // A star means every host only when it stands alone.
  const hosts = listed.includes('*') ? '*' : [...new Set([...listed, ...LOOPBACK])].join();
  return { ...env, NO_PROXY: hosts, no_proxy: hosts };
}

/** The user's variables, without any that is named like a key or contains a copy of a provider's key. */
export function buildChildEnvironment(env: Env, { providers }: Config): Env {
  const keyNames = new Set([
    ...PROVIDER_KEY_VARIABLES,
    ...AGENTS.flatMap(({ keyVariables = [] }) => keyVariables.map((name) => name.toUpperCase())),
    ...providers.flatMap(({ apiKeyEnv }) => apiKeyEnv?.toUpperCase() ?? []),
  ]);
  const isSecret = (name: string) => keyNames.has(name.toUpperCase()) || OWN_SECRETS.test(name.toUpperCase());
  const keys = listProviderKeys(providers).filter((key) => key.length >= MIN_KEY_LENGTH);
  const kept = Object.entries(env).filter(
    ([name, value]) => !isSecret(name) && !keys.some((key) => value?.includes(key)),
  );
  return withLoopbackBypass(Object.fromEntries(kept));
}
