import { resolve } from 'node:path';
import { loadConfig } from '../../../config/load.ts';
import type { Config } from '../../../core/config.ts';
import type { RouteExplanation } from '../../../core/public-api.ts';
import type { Classification } from '../../../core/turn.ts';
import { UsageError } from '../../../lib/errors.ts';
import { newId } from '../../../lib/hash.ts';
import { decodeText } from '../../../lib/text-file.ts';
import { needsJudge } from '../../../routing/judge/need.ts';
import { listPermittedJudges } from '../../../routing/judge/permission.ts';
import { buildJudgeQuestion } from '../../../routing/judge/question.ts';
import { decideRoute, explainDecision, loadRouter, toFirstMessage } from '../../../routing/router.ts';
import type { Router } from '../../../routing/types.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printMessage, printReport } from '../../output.ts';
import { alignColumns } from '../../table.ts';

async function readStandardInput(maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) {
      throw new UsageError(`The text is longer than ${maxBytes} bytes. Shorten it, or raise server.maxBodyBytes.`);
    }
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

export function formatRoute(decision: RouteExplanation, otherHosts: string[] = []): string[] {
  const listed = (label: string, items: string[]) => items.map((item, index) => [index === 0 ? label : '', item]);
  return alignColumns([
    ['tier', decision.tier ?? '-'],
    ['model', decision.model],
    ...listed('or else', otherHosts),
    ['effort', decision.effort ?? "the client's"],
    ['rule', decision.rule],
    ['intent', `${decision.intent} (confidence ${decision.confidence.toFixed(2)})`],
    ['skill', decision.skill ?? '-'],
    ...listed('reasons', decision.reasons),
    ...listed('gates', decision.gates),
    ...listed('next', decision.nextSkills),
  ]);
}

async function askJudge(config: Config, text: string): Promise<Classification | undefined> {
  const [{ openServices }, { createLogger }] = await Promise.all([
    import('../../../gateway/services.ts'),
    import('../../logger.ts'),
  ]);
  const services = await openServices(config, createLogger(config));
  const origin = { conversation: newId('conv'), workspace: null, agent: null };
  const verdict = await services.judge({ question: buildJudgeQuestion(text), origin }).finally(services.close);
  const hint = "Check the cheap tier's key, and `tiergate log`.";
  if (!verdict) printMessage(`the judge gave no verdict, so this is the classifier's own. ${hint}`);
  return verdict;
}

export type RouteOptions = WorkspaceOptions & { judge?: boolean; profile?: string; use?: string };

export const JUDGE_NOTE = 'The proxy would ask the judge, which may change this route. --judge asks it now.';

export function loadRouterFor({ config: file, profile, use }: RouteOptions): Router {
  return loadRouter(loadConfig({ env: process.env, file, profile, use, cached: true }));
}

/** Routes the words as a conversation's first message. `skill` acts as the x-tiergate-skill header does. */
export async function routeWords(router: Router, words: string[], options: RouteOptions & { skill?: string }) {
  const { config } = router;
  const typed = words.join(' ');
  const text = typed === '-' ? await readStandardInput(config.server.maxBodyBytes) : typed;
  if (text.trim() === '') throw new UsageError('The text is empty. Give a message, such as "plan the migration".');
  const input = { ...toFirstMessage(text, { workspace: resolve(options.workspace ?? '.') }), skill: options.skill };
  const local = decideRoute(router, input);
  const isOpen = needsJudge(router, input, local);
  const verdict = options.judge && isOpen ? await askJudge(config, text) : undefined;
  return {
    final: verdict ? decideRoute(router, { ...input, verdict }) : local,
    wouldAskJudge: !options.judge && isOpen && listPermittedJudges(router, input, local).length > 0,
  };
}

export async function showRoute(words: string[], options: RouteOptions & { apply?: boolean }): Promise<void> {
  const router = loadRouterFor(options);
  const { final, wouldAskJudge } = await routeWords(router, words, options);
  const { plan } = final;
  const decision = explainDecision(final);
  const skill = router.skills.skills.get(decision.skill ?? '');
  if (options.apply && skill) {
    const { withWorkspaceContext: inWorkplace } = await import('../../context/workspace.ts');
    await inWorkplace(options, (context) => context.record({ type: 'route', skill: skill.id, phase: skill.phase }));
  }
  printReport('route', decision, options, () => {
    const others = plan.listOtherHosts(plan.primary).filter(({ provider }) => provider.usable);
    return [
      ...formatRoute(
        decision,
        others.map(({ id }) => id),
      ),
      ...(wouldAskJudge ? ['', JUDGE_NOTE] : []),
    ];
  });
}
