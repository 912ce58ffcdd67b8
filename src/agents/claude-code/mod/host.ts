// The part of Claude Code's plugin interface that the mod uses. Claude Code publishes its declarations in no package.
//
// The files of this folder are copied into a plugin and run inside Claude Code, where there is no Node. They may import
// only each other, apart from types. Claude Code reads their source, and wants each use of the host spelled out as
// `$.noun.verb(…)`.
import type { Block, Message } from '../../../core/hub.ts';
import type { Effort } from '../../../core/model.ts';
import type { Usage } from '../../../core/record.ts';
import type { HostCall } from '../../shared/helper-protocol.ts';

export interface HostUsage {
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
  ephemeral_1h_input_tokens?: number;
}

export interface Completion {
  text?: string;
  content?: Block[];
  model?: string;
  /** Why there is no text. */
  reason?: 'api-error' | 'empty-reply' | 'aborted';
  status?: number | null;
  usage: HostUsage;
}

export interface StepEvent {
  model: string;
  effort?: Effort | number;
  agentId?: string;
}

export interface SpawnEvent {
  subagentType: string;
  description: string;
  model?: string;
  /** Where the definition comes from. */
  provider: { plugin: string };
}

export type StepChunk =
  | { kind: 'engine' }
  | { kind: 'text' | 'thinking'; index: number; text: string }
  | { kind: 'tool'; id: string }
  | { kind: 'input'; json: string }
  | { kind: 'stop'; stopReason: string | null; usage: HostUsage | null };

export type StepStream = AsyncGenerator<StepChunk, unknown>;
export type SendStep = ((event: StepEvent) => StepStream) & { signal: AbortSignal };

export interface Host {
  agent: { list(): Promise<{ id: string; type: string; description: string }[]> };
  clock: { after(ms: number, run: () => void): { cancel(): void } };
  config: {
    list(): Promise<{ key: string; value: unknown }[]>;
    set(row: { key: string; value: string }): Promise<unknown>;
  };
  env: { get(name: string): Promise<string | undefined> };
  model: {
    complete(call: HostCall): Promise<Completion>;
    stream(call: HostCall, options: { signal: AbortSignal }): AsyncGenerator<unknown, Completion>;
  };
  process: {
    open(request: { argv: string[]; env: Record<string, string> }): Promise<{ token: unknown }>;
    send(input: { token: unknown; text: string }): Promise<void>;
    read(input: { token: unknown }): Promise<{ stream: 'stdout' | 'stderr'; text: string } | { exit: unknown }>;
    close(input: { token: unknown }): Promise<void>;
  };
  session: {
    id(): Promise<string>;
    root(): Promise<string>;
    model(): Promise<string>;
    messages(query: { as: 'api'; agentId?: string }): Promise<Message[] | { deny: string }>;
    usage(): Promise<{ rateLimits: { kind: string; percentUsed: number; resetsAt?: string }[] }>;
    append(row: { agentId?: string; message: Omit<Message, 'role'> & { type: 'user' } }): Promise<unknown>;
  };
  settings: { read(): Promise<{ model?: string; statusLine?: { command?: string } }> };
  ui: { status(text: string | undefined): void; log(text: string): void };
}

type HostHook<Event, Result = unknown> = (
  $: Host,
  event: Event,
  next: (event: Event) => Promise<Result>,
) => Promise<Result>;

export interface HostHooks {
  'session.start': HostHook<unknown>;
  'turn.step': ($: Host, event: StepEvent, next: SendStep) => StepStream;
  'turn.complete': HostHook<{ agentId?: string }>;
  'agent.spawn': HostHook<SpawnEvent>;
  'skill.prompt': HostHook<{ frontmatter: { model?: unknown } }>;
  'classic.SessionStart': HostHook<{ source: string }>;
  'classic.PostModelSwitch': HostHook<{ source: string }>;
  'classic.UserPromptSubmit': HostHook<{ prompt: string; permission_mode?: string }, { additionalContext?: string[] }>;
  'classic.PostToolBatch': HostHook<{ agent_id?: string }>;
}

export type AddHook = <Name extends keyof HostHooks>(name: Name, hook: HostHooks[Name]) => void;

export function toUsage(usage: HostUsage): Usage {
  const cacheWrite1h = usage.ephemeral_1h_input_tokens ?? 0;
  return {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens,
    cacheWrite5m: usage.cache_creation_input_tokens - cacheWrite1h,
    cacheWrite1h,
  };
}
