import type { ChatRequest } from './chat.ts';
import type { HubRequest, RequestHeaders } from './hub.ts';
import { API_FORMATS, type Effort, getFormatName, type Model, type UpstreamApi, type WireFormatName } from './model.ts';
import type { ResponsesSource } from './responses.ts';

/** A client's request in the hub form, with what an upstream of the client's own dialect needs to skip translation. */
export interface DecodedRequest {
  hub: HubRequest;
  stream: boolean;
  /** The provider API that the client itself speaks, if there is one. Requests in its format need no translation. */
  native?: UpstreamApi;
  /** A Chat client's own body, and for each hub message the index of the last of its messages that went into it. */
  chat?: { body: ChatRequest; sources: number[] };
  responses?: ResponsesSource;
  /** The client wants one JSON object, and gives no schema. */
  wantsJson?: boolean;
  /** The only tools that may be called this time. */
  allowedTools?: string[];
  /** The reply must be one of these, as plain text. */
  allowedAnswers?: string[];
  /** Parameters that have no place in the hub form. */
  dropped: string[];
  /** Why the request cannot be translated, if it cannot. */
  untranslatable?: string;
}

/** What every attempt of one request starts from: `hub` now holds the contracts and the thinking that we kept. */
export interface Prompt extends DecodedRequest {
  headers: RequestHeaders;
  conversationId?: string;
  /** The injected text that `hub` holds, by position, so that it can also be added to a Chat client's own body. */
  contracts: {
    system?: string;
    messages: ReadonlyMap<number, string>;
    /** Every text that we added, including the instructions that emulate a parameter. */
    added: ReadonlySet<string>;
  };
  /** Whether to remove the efforts that are set inside messages, and send one for the whole request. */
  hoistEffort: boolean;
  /** Whether a later request is likely to repeat this prompt, so that a write to the prompt cache pays off. */
  cacheable: boolean;
  /** When the client streams, it may be sent a tool call's arguments as they are written. */
  acceptsPartialCalls: boolean;
  /** The budget's limit on the uses of hosted tools, if it set one. */
  maxToolUses?: number;
  /** A side request of the agent's, such as for a title. */
  side: boolean;
  /** Forwarding mode: the upstream is taken to accept whatever the client sends. */
  verbatim: boolean;
  /** The client's own credential, in the one case where it goes upstream: forwarding on loopback, with no token set. */
  clientAuthorization?: string;
}

/** The efforts that are sent to a model which takes effort messages. */
export interface EffortMessages {
  /** The effort of the whole request. It never changes, because that would invalidate the prompt cache. */
  topLevel?: Effort;
  /** The effort of each effort message, by the index of the message that it follows. */
  after: ReadonlyMap<number, Effort>;
}

/** A request that goes as it is, with nothing added or cached. */
export function toPlainPrompt(decoded: DecodedRequest, headers: RequestHeaders = {}): Prompt {
  return {
    ...decoded,
    headers,
    contracts: { messages: new Map(), added: new Set() },
    hoistEffort: false,
    cacheable: false,
    acceptsPartialCalls: false,
    side: false,
    verbatim: false,
  };
}

/** Whether the output limit is at most Claude's smallest thinking budget, so that thinking could use all of it. */
export function isSmallOutputLimit({ hub }: Prompt): boolean {
  return (hub.max_tokens ?? Infinity) <= 1024;
}

/** Whether the client speaks this wire format itself, so that its request and the reply need no translation. */
export function isNativeFormat({ native }: Pick<DecodedRequest, 'native'>, format: WireFormatName): boolean {
  return native !== undefined && API_FORMATS[native] === format;
}

/** Whether the client turned thinking on, or named this model in the model's own API and so knows its default. */
export function wantsThinking(prompt: Prompt, model: Model): boolean {
  const { hub } = prompt;
  if ((hub.thinking?.type ?? 'disabled') !== 'disabled') return true;
  return isNativeFormat(prompt, getFormatName(model.provider)) && hub.model === model.id;
}
