import { type InjectionRequest, planInjections } from '../../../../compiler/inject.ts';
import { findSkill } from '../../../../compiler/skills.ts';
import { estimateTokensByBytes } from '../../../core/request-size.ts';
import { UsageError } from '../../../lib/errors.ts';
import type { Router } from '../../../routing/types.ts';
import { printMessage, printReport } from '../../output.ts';
import { JUDGE_NOTE, loadRouterFor, type RouteOptions, routeWords } from './route.ts';

type PromptOptions = RouteOptions & { skill?: string };

function checkSkill({ skills }: Router, name: string | undefined): void {
  if (name === undefined || name === 'none' || findSkill(skills, name)) return;
  throw new UsageError(`There is no skill "${name}". Use one of ${[...skills.skills.keys()].join(', ')}.`);
}

async function chooseContractFor(
  router: Router,
  words: string[],
  options: PromptOptions,
): Promise<InjectionRequest['contract']> {
  if (words.length === 0) {
    if (!router.config.contracts.enabled || options.skill === 'none') return undefined;
    return { skill: findSkill(router.skills, options.skill ?? ''), isHuman: true };
  }
  const { final, wouldAskJudge } = await routeWords(router, words, options);
  if (wouldAskJudge && options.skill === undefined) printMessage(JUDGE_NOTE);
  return final.contract ? { skill: final.skill, isHuman: true } : undefined;
}

/** Standard output holds the text alone, so that it can be appended to a file. */
export async function showPrompt(words: string[], options: PromptOptions): Promise<void> {
  const router = loadRouterFor(options);
  checkSkill(router, options.skill);
  const contract = await chooseContractFor(router, words, options);
  const [added] = planInjections(router.skills, [], { contract }, { at: '', isOpening: true });
  const text = added?.text ?? '';
  const size = { bytes: Buffer.byteLength(text), tokens: estimateTokensByBytes(text) };
  if (text || options.json || options.jsonV1) {
    printReport('prompt', { skill: added?.skill ?? null, text, ...size }, options, () => [text]);
  }
  if (options.json || options.jsonV1) return;
  printMessage(text ? `${size.bytes} bytes, about ${size.tokens} tokens.` : 'nothing would be added.');
}
