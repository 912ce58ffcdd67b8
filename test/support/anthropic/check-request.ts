import { anyOf, ensure, type Shape } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { checkBlocks, checkImageCount } from './check-blocks.ts';
import { checkMessages } from './check-messages.ts';
import { checkSchemas } from './check-schemas.ts';
import { checkTools } from './check-tools.ts';
import {
  blocksOf,
  checkEffort,
  checkOneOf,
  checkShape,
  checkTagged,
  hasBeta,
  type Incoming,
  messageBlocks,
  withBeta,
} from './fields.ts';
import { effortOf, forcesTool, thinkingIsOn } from './models.ts';

const PROMPT_FIELDS: Shape = {
  model: 'string',
  messages: 'array',
  system: 'string|array?',
  tools: 'array?',
  tool_choice: 'object?',
  thinking: 'object?',
  output_config: 'object?',
  cache_control: 'object|null?',
  speed: 'string|null?',
};

const GENERATION_FIELDS: Shape = {
  max_tokens: 'integer',
  stream: 'boolean?',
  stop_sequences: 'array?',
  temperature: 'number?',
  top_p: 'number?',
  top_k: 'integer?',
  metadata: 'object?',
  service_tier: 'string?',
  inference_geo: 'string|null?',
  container: 'string|object|null?',
  diagnostics: 'object|null?',
};

export function checkTopLevel(body: Json, betas: string[], counting: boolean, extraFields?: string[]): void {
  checkShape(body, '', {
    ...PROMPT_FIELDS,
    ...(counting ? {} : GENERATION_FIELDS),
    ...withBeta(betas, ['context-management'], { context_management: 'object|null?' }),
    ...withBeta(betas, ['compact'], { compaction: 'object|null?' }),
    ...withBeta(betas, ['dangerous-tool-use'], { safeguards: 'array?' }),
    ...withBeta(betas, ['server-side-fallback'], { fallbacks: 'string|array?' }),
    ...withBeta(betas, ['fallback-credit'], { fallback_credit_token: 'string|object|null?' }),
    ...withBeta(betas, ['mcp-client'], { mcp_servers: 'array?' }),
    ...anyOf(extraFields),
  });
}

export function checkRequest(request: Incoming): void {
  checkSettings(request);
  checkThinking(request);
  checkSampling(request);
  checkBlocks(blocksOf(request.body.system), 'system', 'prompt', request);
  checkTools(request);
  checkMessages(request);
  checkImageCount(request);
  checkSchemas(request);
  checkMarkers(request.body);
}

function checkSettings({ body, model, betas }: Incoming): void {
  ensure(!(body.max_tokens < 0), 'max_tokens: Input should be greater than or equal to 0');
  ensure(
    !(body.max_tokens > model.maxOutput),
    `max_tokens: ${body.max_tokens} > ${model.maxOutput}, which is the maximum allowed number of output tokens for ${model.id}`,
  );
  if (body.max_tokens === 0) checkPromptOnly(body);
  for (const stop of body.stop_sequences ?? []) {
    ensure(typeof stop === 'string' && stop.trim(), 'stop_sequences: each stop sequence must contain non-whitespace');
  }
  checkShape(body.metadata ?? {}, 'metadata', { user_id: 'string|null?' });
  checkOneOf(body.service_tier ?? 'auto', 'service_tier', ['auto', 'standard_only']);
  checkOneOf(body.speed ?? 'standard', 'speed', model.fast ? ['standard', 'fast'] : ['standard']);
  ensure(!(body.fallbacks && body.fallback_credit_token), 'fallback_credit_token: cannot be combined with fallbacks');

  const config = body.output_config ?? {};
  checkShape(config, 'output_config', {
    effort: 'string|null?',
    format: 'object|null?',
    ...withBeta(betas, ['task-budgets'], { task_budget: 'object|null?' }),
  });
  checkEffort(config.effort, 'output_config.effort', model);
  if (config.format) checkTagged(config.format, 'output_config.format', { json_schema: { schema: 'object' } });
}

/** A request that only reads its prompt may have no setting that presumes an answer. */
function checkPromptOnly(body: Json): void {
  const conflicts = {
    '`stream: true`': body.stream,
    '`thinking.type: "enabled"`': body.thinking?.type === 'enabled',
    '`output_config.format`': body.output_config?.format,
    'a forced `tool_choice`': forcesTool(body),
    '`compaction`': body.compaction,
  };
  for (const [name, isSet] of Object.entries(conflicts))
    ensure(!isSet, `max_tokens: 0 cannot be combined with ${name}`);
}

function checkThinking({ body, model, betas }: Incoming): void {
  const on = thinkingIsOn(body, model);
  for (const edit of body.context_management?.edits ?? []) {
    ensure(
      on || !edit?.type?.startsWith('clear_thinking'),
      `\`${edit?.type}\` strategy requires \`thinking\` to be enabled or adaptive`,
    );
  }
  const { thinking } = body;
  if (!thinking) return;
  const whenOn = {
    display: 'string|null?',
    ...withBeta(betas, ['thinking-binding-controls'], { block_binding: 'object?' }),
  };
  checkTagged(thinking, 'thinking', {
    adaptive: whenOn,
    enabled: { ...whenOn, budget_tokens: 'integer' },
    disabled: {},
    between_tools: {},
  });
  ensure(
    model.thinkingTypes.includes(thinking.type),
    `"thinking.type.${thinking.type}" is not supported for this model.`,
  );
  ensure(
    on || model.offAtAnyEffort || !['xhigh', 'max'].includes(effortOf(body, model)),
    `"thinking.type.${thinking.type}" is not supported at effort "${effortOf(body, model)}".`,
  );
  const betaDisplays = ['updates', 'titles'].filter((name) => hasBeta(betas, `thinking-display-${name}`));
  checkOneOf(thinking.display ?? 'omitted', 'thinking.display', ['summarized', 'omitted', ...betaDisplays]);
  if (thinking.block_binding) {
    checkShape(thinking.block_binding, 'thinking.block_binding', { prefix_mismatch_behavior: 'string?' });
    const behaviour = thinking.block_binding.prefix_mismatch_behavior ?? 'error';
    checkOneOf(behaviour, 'thinking.block_binding.prefix_mismatch_behavior', ['error', 'drop_block']);
  }
  if (thinking.type !== 'enabled') return;
  ensure(thinking.budget_tokens >= 1024, 'thinking.budget_tokens: Input should be greater than or equal to 1024');
  ensure(!(body.max_tokens <= thinking.budget_tokens), '`max_tokens` must be greater than `thinking.budget_tokens`.');
}

function checkSampling({ body, model, version }: Incoming): void {
  for (const [field, neutral] of Object.entries({ temperature: 1, top_p: 1, top_k: undefined })) {
    const value = body[field];
    ensure(value === undefined || version === '2023-06-01', `${field}: Extra inputs are not permitted`);
    if (value === undefined || value === neutral) continue;
    ensure(model.classic, `\`${field}\` is deprecated for this model.`);
    ensure(!thinkingIsOn(body, model), `\`${field}\` may not be changed when thinking is enabled.`);
    ensure(value >= 0 && (field === 'top_k' || value <= 1), `${field}: out of range`);
  }
}

function checkMarkers(body: Json): void {
  const blocks = [...(body.tools ?? []), ...blocksOf(body.system), ...messageBlocks(body)];
  const markers = [...blocks, body].map((holder) => holder.cache_control).filter(Boolean);
  for (const marker of markers) {
    checkTagged(marker, 'cache_control', { ephemeral: { ttl: 'string?' } });
    checkOneOf(marker.ttl ?? '5m', 'cache_control.ttl', ['5m', '1h']);
  }
  ensure(markers.length <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${markers.length}.`);
  const ttls = markers.map((marker) => marker.ttl ?? '5m');
  ensure(
    !(body.cache_control && blocks.at(-1)?.cache_control) || ttls.at(-1) === ttls.at(-2),
    'cache_control: the top-level ttl differs from that of the last block',
  );
  ensure(
    !ttls.includes('5m') || ttls.lastIndexOf('1h') < ttls.indexOf('5m'),
    "cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.",
  );
}
