import type { ThreadUpdate } from '../agents/shared/helper-protocol.ts';
import type { Message } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import type { RequestRecord } from '../core/record.ts';
import type { Classification } from '../core/turn.ts';
import type { RequestToRecord, TurnContext } from '../gateway/read-request.ts';
import type { RoutingDecision } from '../routing/types.ts';

export interface RoutedStep extends RequestToRecord, TurnContext {
  decision: RoutingDecision;
  /** All that has been added to the conversation. Absent while the person picks the model. */
  contracts?: Prompt['contracts'];
  /** The contract and the notes that are new at this step. */
  texts: string[];
  /** Why a usage window limits the route, if one does. */
  windowReason?: string;
}

export interface ThreadState extends Omit<ThreadUpdate, 'kept' | 'added' | 'windows'> {
  messages: Message[];
  /** The tokens that the messages do not show, which are mostly the system prompt and the tools. */
  unseenTokens: number;
  /** The route that was found when the next step was prepared, until the thread changes. */
  prepared?: RoutedStep;
  /** The latest question to the judge. */
  judged?: { question: string; verdict: Promise<Classification | undefined> };
  /** The texts that the agent has been given for its next answer. */
  given: string[];
}

/** A step that has started, and whose attempt on `model` has not ended. */
export interface OpenStep extends RoutedStep {
  thread: ThreadState;
  record: RequestRecord;
  model: Model;
  attemptStartedMs: number;
  /** The model that the agent would have called, if the catalogue has it. */
  agentModel?: Model;
  refused: string[];
  /** Why `model` is not the first choice. */
  fallback?: string;
}
