// What tiergate.yaml may hold. Defaults that depend on nothing else are set here too.

import { isIP } from 'node:net';
import { z } from 'zod';
import { LABEL, PROJECT } from '../core/cloud.ts';
import { EFFORTS, TIERS, UPSTREAM_APIS } from '../core/model.ts';
import { PROFILES } from '../core/rule.ts';
import { isTimeZone } from '../lib/time-zone.ts';
import { isLoopback } from './listen-address.ts';
import { extraRulesSchema } from './rules-schema.ts';
import { shipped } from './shipped.ts';

/** Keeps every sum of billionths of a dollar an exact integer. */
export const MAX_USD = 1_000_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
const DEFAULT_FALLBACK = { fable: 'opus', opus: 'sonnet', sonnet: 'opus', cheap: 'sonnet' } as const;

/** The name is printed in messages, so an API key that was pasted here by mistake must not be accepted as one. */
function isVariableName(name: string): boolean {
  const looksRandom = name.length > 24 && /[a-z]/.test(name) && /\d/.test(name);
  return /^[A-Za-z_]\w*$/.test(name) && !looksRandom;
}

function isSafeUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, username, password } = new URL(text);
  return !username && !password && (protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname)));
}

const text = z.string().trim().min(1);
const count = z.int().min(1);
const tier = z.enum(TIERS);
const effort = z.enum(EFFORTS);
const cap = z.number().min(0).max(MAX_USD, `must be at most ${MAX_USD}. For no cap, write null.`).nullable();

/** The checks of the settings that a flag or a variable can give as well. */
export const scalars = {
  host: text
    .transform((host) => host.replace(/^\[(.*)\]$/, '$1'))
    .refine(
      (host) => isIP(host) !== 0 || /^[\w.-]+$/.test(host),
      'must be an address or a host name, such as 127.0.0.1, with no scheme or port.',
    ),
  port: z.int().min(0).max(65_535),
  maxBodyBytes: count,
  upstreamTimeoutMs: count.max(MAX_TIMER_MS),
  shutdownMs: z.int().min(0).max(MAX_TIMER_MS),
  webhook: text.refine(isSafeUrl, 'must be an https:// URL, or an http:// one on loopback, with no user name in it.'),
  corsOrigin: text
    .regex(/^(\*|[a-z][\w+.-]*:\/\/[^\s/,@*]+\/?)$/i, 'must be one origin, such as https://app.example.com.')
    .transform((origin) => origin.toLowerCase().replace(/\/$/, '')),
  collector: text.refine(
    (url) => /^https?:\/\/[^@?#]+$/.test(url) && URL.canParse(url),
    'must be the URL of an OTLP/HTTP collector, such as http://localhost:4318, with no password or query.',
  ),
  logLevel: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']),
  profile: z.enum(PROFILES),
  use: z.enum(Object.keys(shipped.uses)),
  cap,
  yesOrNo: z.boolean(),
};

const price = z
  .number()
  .min(0)
  .max(100_000)
  .refine((usd) => usd === 0 || usd >= 0.0001, 'looks like a price per token. Give US dollars per million tokens.');

const prices = z
  .strictObject({ input: price, output: price, cacheRead: price, cacheWrite5m: price, cacheWrite1h: price })
  .partial();
const requiredPrices = prices.required({ input: true, output: true });

/** Settings may not change these fields, because the budget's hold and the parsing of the reply depend on them. */
const OWN_FIELDS = ['model', 'messages', 'tools', 'stream', 'n', 'max_tokens', 'max_completion_tokens'];
const OWN_FIELD = `cannot name a field that tiergate sets itself: ${OWN_FIELDS.join(', ')}.`;
const isFree = (field: string) => !OWN_FIELDS.includes(field);
const dropFields = z.array(text.refine(isFree, OWN_FIELD));
const bodyFields = z.record(z.string(), z.unknown()).refine((body) => Object.keys(body).every(isFree), OWN_FIELD);

const OWN_HEADER = /^(host|connection|keep-alive|upgrade|expect|user-agent|(content|transfer|accept)-.*)$/i;
const isHeaderName = (name: string) => /^[\w-]+$/.test(name) && !OWN_HEADER.test(name);
const HEADER_NAME = 'needs a header name of letters, digits and hyphens, and not one that tiergate sets itself.';
const headers = z
  .record(z.string(), text.regex(/^[\x20-\x7e]*$/, 'holds a character that an HTTP header cannot carry.'))
  .refine((all) => Object.keys(all).every(isHeaderName), HEADER_NAME)
  .refine(
    (all) => !Object.keys(all).some((name) => /(\b|api)(key|token|secret|password|auth|authorization)$/i.test(name)),
    'must not hold a key. Name its variable with apiKeyEnv, and its header with apiKeyHeader.',
  );

const label = text.toLowerCase().regex(LABEL, 'must be a bare name, of letters, digits and hyphens.');

const provider = z
  .strictObject({
    api: z.enum(UPSTREAM_APIS),
    baseUrl: text,
    apiKeyEnv: text
      .refine(isVariableName, 'must be the name of the variable that holds the key, with no $, and never the key.')
      .nullable(),
    apiKeyFile: text,
    apiKeyCommand: text,
    like: text.nullable(),
    region: label,
    geography: label,
    profile: text,
    project: text.regex(PROJECT, 'must be the id of a project, such as my-project-123.'),
    resource: label,
    betas: z.array(label),
    maxTokensField: z.enum(['max_tokens', 'max_completion_tokens']),
    effortField: z.enum(['reasoning_effort', 'reasoning.effort']),
    echoReasoning: z.boolean(),
    blankText: z.string(),
    thinkingOff: bodyFields,
    thinkingForbids: z.array(z.enum(['tools', 'forcedToolChoice'])),
    jsonMode: z.enum(['schema', 'object', 'none']),
    strictTools: z.boolean(),
    cacheMarkers: z.boolean(),
    markedModels: z.array(text),
    imageUrls: z.boolean(),
    maxTemperature: z.number().min(0),
    maxStops: count,
    maxTools: count,
    maxToolName: count.min(16),
    maxCallId: count.min(32),
    contextRequired: z.boolean(),
    truncates: z.boolean(),
    dropFields,
    extraBody: bodyFields,
    headers,
    apiKeyHeader: text.toLowerCase().refine(isHeaderName, HEADER_NAME),
    sessionHeader: text.toLowerCase().refine(isHeaderName, HEADER_NAME),
  })
  .partial();

const model = z
  .strictObject({
    provider: text,
    sentId: text,
    api: z.enum(['anthropic']),
    refreshes: z.boolean(),
    prices,
    longPrompt: z.strictObject({ aboveTokens: count, prices: requiredPrices }).nullable(),
    fastPrices: requiredPrices.nullable(),
    context: count,
    maxOutput: count,
    images: z.boolean(),
    documents: z.boolean(),
    tools: z.boolean(),
    efforts: z.array(effort),
    effortMessages: z.boolean(),
    defaultEffort: effort,
    thinking: z.array(text),
    thinkingOffMaxEffort: effort,
    sampling: z.boolean(),
    prefill: z.boolean(),
    forcedToolChoice: z.boolean(),
    systemMessages: z.boolean(),
    typedSchemas: z.boolean(),
    grammarSchemas: z.boolean(),
    responsesTools: z.boolean(),
    dropFields,
    extraBody: bodyFields,
  })
  .partial();

const fallback = z.partialRecord(tier, tier).default(() => ({ ...DEFAULT_FALLBACK }));

const sections = {
  server: z
    .strictObject({
      host: scalars.host.default('127.0.0.1'),
      port: scalars.port.default(8080),
      maxBodyBytes: scalars.maxBodyBytes.default(32 * 1024 * 1024),
      upstreamTimeoutMs: scalars.upstreamTimeoutMs.default(600_000),
      shutdownMs: scalars.shutdownMs.default(8000),
      corsOrigin: scalars.corsOrigin.optional(),
    })
    .prefault({}),
  logLevel: scalars.logLevel.default('info'),
  use: scalars.use.default('anthropic'),
  providers: z.record(z.string(), provider).prefault({}),
  models: z.record(z.string(), model).prefault({}),
  tiers: z.partialRecord(tier, z.union([text, z.array(text).min(1)])).prefault({}),
  fallback: z.strictObject({ refusal: fallback, error: fallback }).prefault({}),
  budgets: z
    .strictObject({
      dailyUsd: cap.default(50),
      monthlyUsd: cap.default(null),
      conversationUsd: cap.default(null),
      tierDailyUsd: z.partialRecord(tier, cap).nullable().default(null),
      timezone: text.refine(isTimeZone, 'not a known time zone. Use a name such as Europe/Paris or UTC.').optional(),
      webhook: scalars.webhook.optional(),
    })
    .prefault({}),
  limits: z
    .strictObject({ concurrency: count.nullable().optional(), requestsPerMinute: count.nullable().optional() })
    .prefault({}),
  routing: z
    .strictObject({
      routeModels: z.array(text).prefault([]),
      maxEffort: effort.optional(),
      fableColdTokens: z.int().min(0).default(200_000),
      judge: z.boolean().optional(),
      profile: scalars.profile.optional(),
      rules: text.optional(),
      extraRules: extraRulesSchema.prefault([]),
    })
    .prefault({}),
  cache: z.strictObject({ keepWarmMinutes: z.int().min(0).max(60).default(15) }).prefault({}),
  subscription: z
    .strictObject({
      balancedAtPercent: z.int().min(0).max(100).nullable().default(50),
      thriftyAtPercent: z.int().min(0).max(100).nullable().default(80),
      opusDecidesAtPercent: z.int().min(0).max(100).nullable().default(90),
    })
    .prefault({}),
  contracts: z.strictObject({ enabled: z.boolean().default(true), dirs: z.array(text).prefault([]) }).prefault({}),
  evidence: z.strictObject({ enabled: z.boolean().default(true), runners: z.array(text).prefault([]) }).prefault({}),
  loop: z
    .strictObject({
      sandbox: z.boolean().default(true),
      read: z.array(text).prefault([]),
      ports: z.array(count.max(65_535)).prefault([]),
    })
    .prefault({}),
  adviser: z.strictObject({ planEffort: effort.default('high'), reviewEffort: effort.default('high') }).prefault({}),
  guards: z
    .strictObject({
      spawnChars: z.int().min(0).nullable().default(1500),
      trackerTasks: count.max(100).nullable().default(3),
      closeEveryTurn: z.boolean().default(false),
    })
    .prefault({}),
  tracing: z.strictObject({ enabled: scalars.yesOrNo.optional(), endpoint: scalars.collector.optional() }).prefault({}),
  store: z.strictObject({ url: text.optional(), retentionDays: count.max(36_500).default(90) }).prefault({}),
};

export const settingsSchema = z.strictObject(sections).describe('the settings');

export type FileSettings = z.infer<typeof settingsSchema>;
export type ProviderSettings = z.infer<typeof provider>;
export type ModelSettings = z.infer<typeof model>;
export type UsdPrices = z.infer<typeof requiredPrices>;
