// Claude Code resumes a session on the model that answered last, as if the person had picked it. Where routing chose
// that model, the session goes back to its default, or one plan would leave all the work after it on Fable.
import { ask } from './connection.ts';
import type { Host } from './host.ts';

let isResumed = false;

export function noteSessionStart(source: string): void {
  if (source === 'resume' || source === 'fork') isResumed = true;
}

export function noteModelSwitch(source: string): void {
  isResumed = source === 'resume';
}

export async function resetRestoredModel($: Host): Promise<void> {
  if (!isResumed) return;
  isResumed = false;
  const found = await ask($, 'findRouted', async () => {
    const [rows, messages, settings, variable] = await Promise.all([
      $.config.list(),
      $.session.messages({ as: 'api' }),
      $.settings.read(),
      $.env.get('ANTHROPIC_MODEL'),
    ]);
    const model = rows.find(({ key }) => key === 'model')?.value;
    const content = Array.isArray(messages) && messages.findLast(({ role }) => role === 'assistant')?.content;
    if (settings.model || variable || typeof model !== 'string' || !Array.isArray(content)) return undefined;
    const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    const callIds = content.flatMap((block) => (block.type === 'tool_use' ? [block.id] : []));
    return { model, answer: { text, callIds } };
  });
  if (found?.wasRouted) await $.config.set({ key: 'model', value: 'default' }).catch(() => {});
}
