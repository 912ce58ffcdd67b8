// A Chat client's own messages, changed as little as a Chat upstream allows.
import type { ChatMessage } from '../../core/chat.ts';
import { toBlocks, toReminderBlock } from '../../core/hub.ts';
import { getChatQuirks, type Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { collectOwnReasoning, withOwnSignatures } from './messages.ts';

function isSystem({ role }: ChatMessage): boolean {
  return role === 'system' || role === 'developer';
}

export function withText(message: ChatMessage, text: string): ChatMessage {
  const { content } = message;
  if (Array.isArray(content)) return { ...message, content: [...content, { type: 'text', text }] };
  return { ...message, content: content ? `${content}\n\n${text}` : text };
}

export function readMessageText({ content }: ChatMessage): string {
  if (!Array.isArray(content)) return content ?? '';
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n\n');
}

function findFirstTurn(messages: ChatMessage[]): number {
  const first = messages.findIndex((message) => !isSystem(message));
  return first === -1 ? messages.length : first;
}

/** For a chat template that takes one system message, at the start. */
function withOneSystemMessage(messages: ChatMessage[]): ChatMessage[] {
  const opening = messages.slice(0, findFirstTurn(messages));
  const turns = messages
    .slice(opening.length)
    .map((message) =>
      isSystem(message) ? { role: 'user', content: toReminderBlock(readMessageText(message)).text } : message,
    );
  return [
    ...(opening.length > 1 ? [{ role: 'system', content: opening.map(readMessageText).join('\n\n') }] : opening),
    ...turns,
  ];
}

export function patchMessages(prompt: Prompt, chat: NonNullable<Prompt['chat']>, model: Model): ChatMessage[] {
  const { provider } = model;
  const hubIndexBySource = new Map(chat.sources.map((source, hubIndex) => [source, hubIndex]));

  const patched = chat.body.messages.flatMap((sent, index): ChatMessage[] => {
    const hubIndex = hubIndexBySource.get(index) ?? -1;
    const message = !prompt.verbatim && sent.role === 'developer' ? { ...sent, role: 'system' } : sent;
    if (message.role === 'assistant' && !prompt.verbatim) {
      // The client may echo reasoning that another provider made, and an upstream may reject a field that it lacks.
      const { reasoning_content, reasoning: _text, reasoning_details: _details, ...plain } = message;
      const echoed = getChatQuirks(model).echoReasoning ? { reasoning_content } : {};
      const answer = toBlocks(prompt.hub.messages[hubIndex]?.content);
      const signed = plain.tool_calls && { tool_calls: withOwnSignatures(plain.tool_calls, answer, model) };
      return [{ ...plain, ...signed, ...echoed, ...collectOwnReasoning(answer, provider) }];
    }
    const contract = prompt.contracts.messages.get(hubIndex);
    if (!contract) return [message];
    return message.role === 'tool' ? [message, { role: 'user', content: contract }] : [withText(message, contract)];
  });

  const messages = prompt.verbatim || model.systemMessages ? patched : withOneSystemMessage(patched);
  const { system } = prompt.contracts;
  if (!system) return messages;
  // It joins the client's system message, since many chat templates take only one.
  const at = findFirstTurn(messages) - 1;
  const clientSystem = messages[at];
  return clientSystem
    ? messages.with(at, withText(clientSystem, system))
    : [{ role: 'system', content: system }, ...messages];
}
