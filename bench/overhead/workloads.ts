import { chatWire, messagesWire, type Wire } from '../../test/support/clients.ts';
import { seeded } from '../random.ts';
import type { Ask } from './client.ts';
import { conversations } from './conversation.ts';
import { type Cue, cue, LONG, SHORT } from './script.ts';
import { prompt } from './text.ts';

export const AGENT_BYTES = 400_000;
const AGENT_STEPS = 48;

export interface Workload {
  name: string;
  /** Clients at once. Each waits for its answer before it asks again. */
  clients: number;
  /** Requests that each server gets before it is measured. */
  warmUp: number;
  client(index: number, workspace: string): () => Ask;
}

/** Shared by all clients, so that no server gets the same words twice. */
const random = seeded(7);

/** 1 KB that opens a new conversation. */
export function smallAsk(answer: Cue): Ask {
  const stream = answer !== 'text';
  const messages = [chatWire.user(`${prompt(random, 900)}${cue(answer)}`)];
  const body = [Buffer.from(JSON.stringify({ model: 'auto', messages, max_tokens: 1024, stream }))];
  return { wire: chatWire, stream, body, expected: stream ? LONG : SHORT };
}

const small = (name: string, clients: number, warmUp: number, answer: Cue): Workload => ({
  name,
  clients,
  warmUp,
  client: () => () => smallAsk(answer),
});

const agent = (name: string, clients: number, warmUp: number, wire: Wire, bytes: number, steps: number): Workload => ({
  name,
  clients,
  warmUp,
  // The clients are spread over a conversation's length, so the mean size holds in a short run too.
  client: (index, workspace) => conversations({ wire, workspace, bytes, steps }, index + 2, index / clients),
});

export const WORKLOADS = [
  small('1kb', 32, 10_000, 'text'),
  agent('chat', 8, 1000, chatWire, AGENT_BYTES, AGENT_STEPS),
  agent('messages', 8, 1000, messagesWire, AGENT_BYTES, AGENT_STEPS),
  agent('chat-cold', 8, 50, chatWire, AGENT_BYTES, 1),
  agent('messages-cold', 8, 50, messagesWire, AGENT_BYTES, 1),
  agent('chat-4mb', 4, 12, chatWire, 10 * AGENT_BYTES, AGENT_STEPS),
  agent('messages-4mb', 4, 12, messagesWire, 10 * AGENT_BYTES, AGENT_STEPS),
  small('burst', 32, 1000, 'burst'),
  small('paced', 8, 1, 'paced'),
];
