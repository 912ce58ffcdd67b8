// The routing rules: reading them, and whether one matches.
import { findSkill, type SkillLibrary } from '../../compiler/skills.ts';
import type { Tier } from '../core/model.ts';
import type { AgentTurn, Intent } from '../core/turn.ts';
import { readTextFile } from '../lib/text-file.ts';
import { parseShippable, toYamlError } from '../lib/yaml/parse.ts';
import { fileSchema, type RoutingRule, type RuleCondition } from './rules-schema.ts';

export type { RoutingRule };

/** What a rule can ask about a request. The names are those of a rules file's conditions. */
export interface RuleFacts {
  kind: AgentTurn['kind'];
  /** Absent when the classifier is unsure. */
  intent?: Intent;
  confidence: number;
  newTokens: number;
  subagent: boolean;
  planMode: boolean;
  planAccepted: boolean;
  edited: boolean;
  statesDone: boolean;
  needsSkill: boolean;
  stillWrong: boolean;
  /** This request escalates the conversation by one tier. */
  missed: boolean;
  /** The conversation was escalated, now or earlier, and still is. */
  escalated: boolean;
  previousRule?: string;
  previousTier?: Tier;
}

export function loadRules(file: string, skills: SkillLibrary): RoutingRule[] {
  const text = readTextFile(file);
  const { rules } = parseShippable('rules', text, () => fileSchema, { file });
  const names = rules.map((rule) => rule.name);
  for (const [index, { skill, when }] of rules.entries()) {
    const mistake = (key: string, problem: string) => toYamlError(text, { file }, ['rules', index, key], problem);
    if (skill !== undefined && !findSkill(skills, skill)) {
      throw mistake('skill', `no such skill. Use one of ${[...skills.skills.keys()].join(', ')}.`);
    }
    for (const condition of [when ?? []].flat()) {
      if (Object.values(condition).every((value) => value === undefined)) {
        throw mistake('when', 'this condition is blank, so it would match everything. Fill it in, or remove `when`.');
      }
      const unknown = [condition.previousRule ?? []].flat().find((previous) => !names.includes(previous));
      if (unknown) throw mistake('when', `no rule is called ${unknown}. Use one of ${[...new Set(names)].join(', ')}.`);
    }
  }
  return rules;
}

function matchesCondition(condition: RuleCondition, facts: RuleFacts): boolean {
  for (const fact in condition) {
    const wanted: unknown = condition[fact as keyof RuleCondition];
    if (wanted !== undefined && !matchesFact(fact, wanted, facts)) return false;
  }
  return true;
}

function matchesFact(fact: string, wanted: unknown, facts: RuleFacts): boolean {
  if (fact === 'confidenceAtLeast') return facts.confidence >= Number(wanted);
  if (fact === 'newTokensOver') return facts.newTokens > Number(wanted);
  const actual = facts[fact as keyof RuleFacts];
  return Array.isArray(wanted) ? wanted.includes(actual) : wanted === actual;
}

/** Every key of a condition must hold. Of a list of conditions, one is enough. */
export function matchesRule({ when = {} }: RoutingRule, facts: RuleFacts): boolean {
  return Array.isArray(when)
    ? when.some((condition) => matchesCondition(condition, facts))
    : matchesCondition(when, facts);
}
