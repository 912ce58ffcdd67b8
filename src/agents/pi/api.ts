// The parts of pi's extension API that are used here.

export interface PiModel {
  provider: string;
  id: string;
  api?: string;
  baseUrl?: string;
  contextWindow?: number;
}

export type PiContent =
  | { type: 'text'; text: string }
  | { type: 'thinking'; thinking: string }
  | { type: 'image'; mimeType: string }
  | { type: 'toolCall'; id: string; name: string; arguments: Record<string, unknown> };

export interface PiAnswer {
  role: 'assistant';
  content: PiContent[];
  usage: { input: number; output: number; cacheRead: number; cacheWrite: number; cacheWrite1h?: number };
  stopReason: string;
  rawStopReason?: string;
  errorMessage?: string;
}

export type PiMessage =
  | PiAnswer
  | { role: 'user' | 'custom'; content: string | PiContent[] }
  | { role: 'toolResult'; toolCallId: string; content: PiContent[]; isError: boolean }
  | { role: 'bashExecution'; command: string; output: string; excludeFromContext?: boolean }
  | { role: 'compactionSummary' | 'branchSummary'; summary: string }
  | { role: 'system' };

export interface PiContext {
  cwd: string;
  hasUI: boolean;
  model?: PiModel;
  modelRegistry: {
    getAll(): PiModel[];
    find(provider: string, id: string): PiModel | undefined;
    streamSimple(model: PiModel, context: object, options: object): { result(): Promise<PiAnswer> };
  };
  sessionManager: {
    getSessionId(): string;
    getBranch(): { type: string; provider?: string; modelId?: string }[];
    buildSessionProjection(): { messages: PiMessage[] };
  };
  ui: { setStatus(key: string, text?: string): void; notify(text: string, level: 'warning'): void };
  abort(): void;
}

interface PiToolEvent {
  toolName: string;
  toolCallId: string;
  input: unknown;
}

interface PiEvents {
  session_start: { reason?: string };
  session_shutdown: { reason?: string };
  before_agent_start: { prompt?: string };
  context: unknown;
  tool_call: PiToolEvent;
  tool_result: PiToolEvent & { content: { text?: string }[]; isError: boolean };
  message_end: { message: PiMessage };
  turn_end: { entries: unknown[]; messageEntryId: string; toolResults: unknown[] };
  agent_before_settle: { entries: unknown[]; outcome?: string };
  agent_settled: unknown;
}

export interface PiRoute {
  model: PiModel;
  thinkingLevel: string;
}

export interface PiRouteRequest {
  reason: 'user' | 'continuation' | 'retry' | 'direct';
  previous?: { model: PiModel };
  thinkingLevel: string;
}

export interface PiApi {
  on<Name extends keyof PiEvents>(name: Name, handler: (event: PiEvents[Name], context: PiContext) => unknown): void;
  /** Older versions lack it. */
  registerVirtualModel?(
    model: PiModel & {
      name: string;
      thinkingLevels: string[];
      route(request: PiRouteRequest, context: PiContext): Promise<PiRoute>;
    },
  ): void;
  getSettings(): { defaultModel?: string };
  setModel(model: PiModel): Promise<boolean>;
  getThinkingLevel(): string;
  setThinkingLevel(level: string): void;
}
